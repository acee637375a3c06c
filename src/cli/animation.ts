import { AnimationMixer, Vector3, type AnimationClip, type Object3D } from 'three/webgpu';
import type { View } from '../node/view.js';

/** A file's clips are alternatives where they move the same thing, and parts of one scene where they do not. */
function compatibleClips(clips: readonly AnimationClip[]): AnimationClip[] {
  const taken = new Set<string>();
  return clips.filter(({ tracks }) => {
    if (tracks.some(({ name }) => taken.has(name))) return false;
    for (const { name } of tracks) taken.add(name);
    return true;
  });
}

/** The camera in a model that the view's is a copy of, if there is one. */
function originalCamera({ scene, camera }: View): Object3D | undefined {
  const own = scene.getObjectByProperty('isCamera', true);
  return own?.name === camera.name && own.getWorldPosition(new Vector3()).equals(camera.position) ? own : undefined;
}

/** What poses a view's models, and the camera if it is theirs, at any time. Nothing if none is animated. */
export function animationOf(view: View): ((seconds: number) => void) | undefined {
  const mixers = view.scene.children
    .filter(({ animations }) => animations.length > 0)
    .map((model) => {
      const mixer = new AnimationMixer(model);
      for (const clip of compatibleClips(model.animations)) mixer.clipAction(clip).play();
      return mixer;
    });
  if (mixers.length === 0) return undefined;
  const original = originalCamera(view);
  return (seconds) => {
    for (const mixer of mixers) mixer.setTime(seconds);
    original?.getWorldPosition(view.camera.position);
    original?.getWorldQuaternion(view.camera.quaternion);
  };
}
