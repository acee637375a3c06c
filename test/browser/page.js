// An ordinary three.js application, which touches nothing in the model that it loads.
import { RTGI } from 'three-rtgi';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { Scene, Vector3, WebGPURenderer } from 'three/webgpu';

/** Resolves to the canvas as a PNG data URL. */
window.renderModel = async ({ url, width, height, frames }) => {
  const renderer = new WebGPURenderer();
  renderer.setSize(width, height);
  document.body.append(renderer.domElement);
  const gltf = await new GLTFLoader().loadAsync(url);
  const scene = new Scene().add(gltf.scene);
  const [camera] = gltf.cameras;

  const gi = new RTGI(renderer, scene, camera);
  window.castAhead = () =>
    gi.castRays([{ origin: camera.position, direction: camera.getWorldDirection(new Vector3()) }]);
  const picture = Promise.withResolvers();
  let litFrames = -Infinity;
  await renderer.setAnimationLoop(() => {
    gi.render();
    if (++litFrames < frames) return;
    void renderer.setAnimationLoop(null);
    picture.resolve(renderer.domElement.toDataURL());
  });

  await gi.ready;
  litFrames = 0;
  return picture.promise;
};
