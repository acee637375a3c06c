/** Whether anything listens for an event. three can only tell whether one given function does. */
export function hasListeners(dispatcher: object, type: string): boolean {
  return Boolean((dispatcher as { _listeners?: Record<string, unknown[] | undefined> })._listeners?.[type]?.length);
}
