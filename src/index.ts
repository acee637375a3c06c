export { DEBUG_VIEWS, type DebugView } from './debug/views.js';
export type { Quality } from './settings.js';
export { ProbeHelper, TreeHelper } from './three/helpers.js';
export type { ObjectSettings } from './three/object-settings.js';
export { CloudShadow } from './three/cloud-shadow.js';
export type { GBufferNodes } from './three/gbuffer-nodes.js';
export { Terrain, type TerrainOptions } from './three/terrain.js';
export { RTGI, type RTGIEventMap, type RTGIOptions, type RTGIStats } from './three/rtgi.js';
export { Sectors, type Scatter, type SectorsOptions } from './three/sectors.js';
