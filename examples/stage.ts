// What any three.js page has: a renderer that fills the window, and a camera to orbit. Nothing here knows of RTGI.
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import * as THREE from 'three/webgpu';

export interface Stage {
  renderer: THREE.WebGPURenderer;
  scene: THREE.Scene;
  camera: THREE.PerspectiveCamera;
}

export function makeStage(eye: THREE.Vector3Tuple, target: THREE.Vector3Tuple, far = 100): Stage {
  const renderer = new THREE.WebGPURenderer();
  renderer.toneMapping = THREE.NeutralToneMapping;
  document.body.append(renderer.domElement);
  const camera = new THREE.PerspectiveCamera(50, 1, 0.1, far);
  camera.position.set(...eye);
  const controls = new OrbitControls(camera, renderer.domElement);
  controls.target.set(...target);
  controls.update();

  function resize(): void {
    renderer.setPixelRatio(devicePixelRatio);
    renderer.setSize(innerWidth, innerHeight);
    camera.aspect = innerWidth / innerHeight;
    camera.updateProjectionMatrix();
  }
  addEventListener('resize', resize);
  resize();
  return { renderer, scene: new THREE.Scene(), camera };
}

export function block(
  size: THREE.Vector3Tuple,
  position: THREE.Vector3Tuple,
  material: THREE.MeshStandardMaterialParameters = { color: 0xdddddd },
): THREE.Mesh {
  const mesh = new THREE.Mesh(new THREE.BoxGeometry(...size), new THREE.MeshStandardMaterial(material));
  mesh.position.set(...position);
  return mesh;
}
