// `three-rtgi/react`: the lighting as a component of React Three Fiber.
import { useFrame, useThree } from '@react-three/fiber';
import { useEffect, useLayoutEffect, useRef, useSyncExternalStore } from 'react';
import type { WebGPURenderer } from 'three/webgpu';
import { RTGI as Lighting, type RTGIEventMap, type RTGIOptions } from '../three/rtgi.js';
import { instanceOf, publish, subscribe } from './instances.js';

/** Every option of the lighting is a prop. One that is taken away goes back to its preset. */
export interface RTGIProps extends RTGIOptions {
  /** While false, frames are drawn as three alone would draw them. Default true. */
  enabled?: boolean;
  /** With false it draws nothing, so that a pipeline of your own can draw `useRTGI().outputNode`. Default true. */
  autoRender?: boolean;
  /** Hears how far the scene has loaded, from 0 to 1. */
  onProgress?: (progress: number) => void;
  /** Hears what is not lit as it should be. Without it, that is logged. */
  onError?: (event: RTGIEventMap['error']) => void;
}

/** The options that differ, with `undefined` for those that are gone. */
function changesBetween(before: RTGIOptions, after: RTGIOptions): RTGIOptions {
  const names = Object.keys({ ...before, ...after }) as (keyof RTGIOptions)[];
  return Object.fromEntries(names.filter((name) => before[name] !== after[name]).map((name) => [name, after[name]]));
}

/**
 * Lights the scene of the `Canvas` that it stands in, whose `gl` must be a `WebGPURenderer`, and takes over its drawing.
 * With `frameloop="demand"` it asks for frames until the picture has settled.
 */
export function RTGI({ enabled = true, autoRender = true, onProgress, onError, ...options }: RTGIProps): null {
  const renderer = useThree((state) => state.gl) as unknown as WebGPURenderer;
  const scene = useThree((state) => state.scene);
  const camera = useThree((state) => state.camera);
  const invalidate = useThree((state) => state.invalidate);
  const lighting = useRef<Lighting>(null);
  // A new instance starts from these, but a change to them makes no new instance.
  const latest = useRef({ scene, camera, enabled, options, onProgress, onError });

  useLayoutEffect(() => {
    const [before, gi] = [latest.current, lighting.current];
    latest.current = { scene, camera, enabled, options, onProgress, onError };
    if (!gi) return;
    const changes = changesBetween(before.options, options);
    if (Object.keys(changes).length > 0) gi.set(changes);
    if (enabled !== before.enabled) gi.enabled = enabled;
    if (scene !== before.scene) gi.scene = scene;
    if (camera !== before.camera) gi.camera = camera;
  });

  // Suspense undoes layout effects while a model loads, and that must not throw the light away.
  useEffect(() => {
    const start = latest.current;
    const gi = (lighting.current = new Lighting(renderer, start.scene, start.camera, start.options));
    gi.addEventListener('needsframe', () => invalidate());
    gi.addEventListener('progress', ({ progress }) => latest.current.onProgress?.(progress));
    gi.enabled = start.enabled;
    const withdraw = publish(renderer, gi);
    return () => {
      lighting.current = null;
      withdraw();
      gi.dispose();
      invalidate();
    };
  }, [renderer, invalidate]);

  // An instance with no listener for errors logs them.
  const hearsErrors = onError !== undefined;
  useEffect(() => {
    const gi = lighting.current;
    if (!gi || !hearsErrors) return;
    const listener = ({ kind, error }: RTGIEventMap['error']): void => latest.current.onError?.({ kind, error });
    gi.addEventListener('error', listener);
    return () => gi.removeEventListener('error', listener);
  }, [renderer, invalidate, hearsErrors]);

  // A priority over 0 turns off Fiber's own drawing.
  useFrame(() => {
    const gi = lighting.current;
    if (!gi) return;
    if (autoRender) gi.render();
    // Fiber would answer the event a frame later, which would halve the frame rate.
    if (gi.active && !gi.converged) invalidate();
  }, Number(autoRender));
  return null;
}

/** The lighting of the `Canvas` that the calling component stands in, or `null` while no `<RTGI />` is mounted there. */
export function useRTGI(): Lighting | null {
  const renderer = useThree((state) => state.gl);
  return useSyncExternalStore(subscribe, () => instanceOf(renderer));
}
