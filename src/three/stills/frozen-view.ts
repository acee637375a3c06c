import { OrthographicCamera, PerspectiveCamera } from 'three/webgpu';
import type { ViewCamera } from '../raster/antialiasing.js';

/** A copy of the camera as it stands now, with no parent and no children. */
export function frozenView(camera: ViewCamera): ViewCamera {
  camera.updateWorldMatrix(true, false);
  if ('isOrthographicCamera' in camera) return new OrthographicCamera().copy(camera, false);
  return new PerspectiveCamera().copy(camera, false);
}
