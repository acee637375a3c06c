// A sheet that fills the page, with a kind of map that only a browser has. `window.paint` changes its colour.
import { RTGI } from 'three-rtgi';
import * as THREE from 'three/webgpu';

const query = new URLSearchParams(location.search);
const context = Object.assign(document.createElement('canvas'), { width: 16, height: 16 }).getContext('2d');
let color = [255, 0, 0];

function fill() {
  context.fillStyle = `rgb(${color.join()})`;
  context.fillRect(0, 0, 16, 16);
}

const MAPS = {
  canvas() {
    const map = new THREE.CanvasTexture(context.canvas);
    return { map, onPaint: () => (fill(), (map.needsUpdate = true)) };
  },
  async video() {
    const video = Object.assign(document.createElement('video'), { muted: true });
    video.srcObject = context.canvas.captureStream();
    setInterval(fill, 100);
    await video.play();
    return { map: Object.assign(new THREE.VideoTexture(video), { colorSpace: THREE.SRGBColorSpace }), onPaint: fill };
  },
};

const { map, onPaint } = await MAPS[query.get('map')]();
onPaint();

const renderer = new THREE.WebGPURenderer();
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
const sheet = new THREE.Mesh(new THREE.PlaneGeometry(9, 9), new THREE.MeshStandardMaterial({ map })).translateZ(-1);
// A second mesh with the same material is one whose draws the lighting caches.
const scene = new THREE.Scene().add(sheet, sheet.clone().translateZ(-1), new THREE.AmbientLight(0xffffff, Math.PI));
const gi = new RTGI(renderer, scene, new THREE.PerspectiveCamera(), JSON.parse(query.get('options')));
await renderer.setAnimationLoop(() => gi.render());
await gi.ready;

window.paint = (next) => {
  color = next;
  onPaint();
};
