export { DEBUG_VIEWS, type DebugView } from './debug/views.js';
export type { Quality } from './settings.js';
export type { ObjectSettings } from './three/object-settings.js';
export { RTGI, type RTGIOptions, type RTGIStats } from './three/rtgi.js';
