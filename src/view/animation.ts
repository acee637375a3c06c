import { AnimationMixer, Box3, Matrix4, Sphere } from 'three/webgpu';
import type { AnimationAction, AnimationClip, Object3D, SkinnedMesh } from 'three/webgpu';

/** A file's clips are alternatives where they move the same thing, and parts of one scene where they do not. */
function compatibleClips(clips: readonly AnimationClip[]): AnimationClip[] {
  const taken = new Set<string>();
  return clips.filter(({ tracks }) => {
    if (tracks.some(({ name }) => taken.has(name))) return false;
    for (const { name } of tracks) taken.add(name);
    return true;
  });
}

/**
 * three bounds a skinned mesh once, and culls it by that box wherever it walks. A skinned vertex is a blend of its
 * places under each bone, so the mesh's box under every bone holds it, at far less cost than skinning each vertex.
 */
function boundPose(mesh: SkinnedMesh): void {
  const { geometry, skeleton, bindMatrix, bindMatrixInverse } = mesh;
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  const [bounds, moved, mesh_from_bind] = [new Box3(), new Box3(), new Matrix4()];
  for (const [i, bone] of skeleton.bones.entries()) {
    mesh_from_bind
      .multiplyMatrices(bindMatrixInverse, bone.matrixWorld)
      .multiply(skeleton.boneInverses[i])
      .multiply(bindMatrix);
    bounds.union(moved.copy(geometry.boundingBox!).applyMatrix4(mesh_from_bind));
  }
  mesh.boundingBox = bounds;
  mesh.boundingSphere = bounds.getBoundingSphere(new Sphere());
}

/** Poses models at any time, in any order of times. */
export class Animation {
  /** The names of all the models' clips, in order. */
  readonly clips: string[];
  readonly #root: Object3D;
  readonly #mixer: AnimationMixer;
  readonly #actions: AnimationAction[] = [];
  readonly #defaults: AnimationAction[] = [];
  readonly #skinned: SkinnedMesh[];

  /** The models are children of `root`. */
  constructor(root: Object3D) {
    this.#root = root;
    this.#mixer = new AnimationMixer(root);
    for (const model of root.children) {
      const actionOf = (clip: AnimationClip): AnimationAction => this.#mixer.clipAction(clip, model);
      this.#actions.push(...model.animations.map(actionOf));
      this.#defaults.push(...compatibleClips(model.animations).map(actionOf));
    }
    this.clips = this.#actions.map((action) => action.getClip().name);
    this.#skinned = root.getObjectsByProperty('isSkinnedMesh', true) as SkinnedMesh[];
    // The bounds of morph targets hold only for weights from 0 to 1.
    root.traverse((object) => {
      if ((object as Partial<SkinnedMesh>).morphTargetInfluences) object.frustumCulled = false;
    });
  }

  /** Of the longest clip that plays, in seconds. */
  get duration(): number {
    const playing = this.#actions.filter((action) => action.isScheduled());
    return playing.reduce((longest, action) => Math.max(longest, action.getClip().duration), 0);
  }

  /** Chooses one clip, by name or index. With none, each model's first plays, and all later ones that fit with it. */
  play(clip?: string | number): void {
    const index = typeof clip === 'string' ? this.clips.indexOf(clip) : clip;
    if (index !== undefined && !(index in this.clips))
      throw new Error(`clip: there is no clip ${JSON.stringify(clip)} among ${JSON.stringify(this.clips)}`);
    this.#mixer.stopAllAction();
    for (const action of index === undefined ? this.#defaults : [this.#actions[index]]) action.play();
  }

  setTime(seconds: number): void {
    this.#mixer.setTime(seconds);
    this.#root.updateMatrixWorld(true);
    this.#skinned.forEach(boundPose);
  }
}
