import { setConsoleFunction } from 'three/webgpu';

let firstFault: Error | undefined;

/** three logs its own errors, WebGPU's and a lost device, and carries on. Keep the first: the rest follow from it. */
export function collectFaults(): void {
  setConsoleFunction((type, message, ...details) => {
    if (type !== 'error') console[type](message, ...details);
    else firstFault ??= new Error(message, { cause: details[0] });
  });
}

/** Throws the first error that three or WebGPU has reported since the last call. */
export function throwFault(): void {
  const fault = firstFault;
  firstFault = undefined;
  if (fault) throw fault;
}
