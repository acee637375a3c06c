import { KHRLightsPunctual } from '@gltf-transform/extensions';
import { BoxGeometry, PerspectiveCamera, PlaneGeometry, Vector3 } from 'three';
import { addMesh, addNode, emptyModel } from '../support/models.js';

export const SIZE = { width: 64, height: 48 };
const camera = new PerspectiveCamera(60, SIZE.width / SIZE.height);
camera.position.set(0, 1.2, 2.7);
camera.updateMatrixWorld();

/** Where a point of the room is in the picture, as fractions from its top left. */
export function placeOf(x: number, y: number, z: number) {
  const clip = new Vector3(x, y, z).project(camera);
  return [0.5 + clip.x / 2, 0.5 - clip.y / 2];
}

/**
 * A room 3 wide, 2 high and 2 deep, open at the front, with a red left wall. A lamp under the ceiling casts the shadow
 * of a floating slab on the left half of the floor. There is no sky, so only bounces can light that shadow.
 */
export function room() {
  const document = emptyModel();
  const matte = (...color) =>
    document
      .createMaterial()
      .setBaseColorFactor([...color, 1])
      .setMetallicFactor(0);
  const [white, red] = [matte(0.7, 0.7, 0.7), matte(0.8, 0.05, 0.05)];
  const quarterTurn = Math.PI / 2;
  // Fine enough that its BVH is built in a worker.
  addMesh(document, new PlaneGeometry(3, 2, 50, 50).translate(0, 1, -1), white);
  addMesh(document, new PlaneGeometry(3, 2).rotateX(-quarterTurn), white);
  addMesh(document, new PlaneGeometry(3, 2).rotateX(quarterTurn).translate(0, 2, 0), white);
  addMesh(document, new PlaneGeometry(2, 2).rotateY(quarterTurn).translate(-1.5, 1, 0), red);
  addMesh(document, new PlaneGeometry(2, 2).rotateY(-quarterTurn).translate(1.5, 1, 0), white);
  addMesh(document, new BoxGeometry(0.5, 0.04, 0.8).translate(-0.45, 0.75, 0), white);

  const lamp = document.createExtension(KHRLightsPunctual).createLight().setType('point').setIntensity(2);
  addNode(document).setTranslation([0, 1.5, 0]).setExtension('KHR_lights_punctual', lamp);
  const lens = document
    .createCamera()
    .setYFov(Math.PI / 3)
    .setAspectRatio(camera.aspect)
    .setZNear(0.1)
    .setZFar(20);
  addNode(document).setTranslation(camera.position.toArray()).setCamera(lens);
  return document;
}
