export { Capture, type LinearImage } from './capture.js';
export { createRenderer, type HeadlessRenderer } from './renderer.js';
export { loadView, type View, type ViewOptions } from './view.js';
