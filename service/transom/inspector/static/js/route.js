// The address after `#`. It holds all that shapes a view, so a link shows others the same thing.

export const currentRoute = () => routeIn(location.hash);

function routeIn(hash) {
  const [, path, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  const id = path.match(/^\/sessions\/(.+)$/)?.[1];
  return { sessionId: id && decoded(id), query: Object.fromEntries(new URLSearchParams(query)) };
}

export const listLink = (query) => link("/", query);

export const sessionLink = (id, query) => link(`/sessions/${encodeURIComponent(id)}`, query);

/** Changes the query without opening the page anew, unless another page is about to open. */
export function remember(hash) {
  if (routeIn(hash).sessionId === currentRoute().sessionId) history.replaceState(null, "", hash);
}

function link(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return `#${path}${search.size ? "?" : ""}${search}`;
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
