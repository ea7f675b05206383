// Wrappers that keep quick typing and double clicks from racing each other.

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** Calls made while `work` is running are ignored. */
export function oneAtATime(work) {
  let busy = false;
  return async (...values) => {
    if (busy) return;
    busy = true;
    try {
      await work(...values);
    } finally {
      busy = false;
    }
  };
}

/** Each call gives a new signal, and aborts the one before. */
export function superseding() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** Whether a click is the second of a double click. By then, another button may be under it. */
export const isRepeat = (click) => click.detail > 1;
