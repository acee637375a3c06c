/** In the order of `shownSurface` in the surfaces shader. Each has a traced twin, for checking rays against the raster. */
export const SURFACE_VIEWS = ['albedo', 'normal', 'depth', 'emission', 'roughness'] as const;

export const TRACED_VIEWS = [
  'traced-albedo',
  'traced-normal',
  'traced-depth',
  'traced-emission',
  'traced-roughness',
  'material-mismatch',
  'steps',
] as const;

/** In the order of the constants in the signals shader. */
export const SIGNAL_VIEWS = [
  'diffuse',
  'specular',
  'key-shadows',
  'lamp-shadows',
  'diffuse-raw',
  'diffuse-fate',
  'reflection-raw',
  'reflection-fate',
  'reflection-rate',
  'reflection-kernel',
] as const;

export const PROBE_VIEWS = ['probes', 'probe-state'] as const;

/** The names that the `debug` option takes. */
export const DEBUG_VIEWS = [...SURFACE_VIEWS, ...TRACED_VIEWS, ...SIGNAL_VIEWS, ...PROBE_VIEWS] as const;

export type DebugView = (typeof DEBUG_VIEWS)[number];
