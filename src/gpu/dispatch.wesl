// Long one-dimensional dispatches are folded into rows, since a side holds at most 65,535 workgroups.

const LINEAR_GROUP = 64u; // @host

// The thread's index in a dispatch that was given as a count, with workgroups of LINEAR_GROUP.
fn linearIndex(id: vec3u, groups: vec3u) -> u32 {
  return id.x + id.y * groups.x * LINEAR_GROUP;
}

// The arguments of an indirect dispatch of at least `threads`, for `linearIndex`.
fn linearGroups(threads: u32) -> vec3u {
  let count = (threads + LINEAR_GROUP - 1u) / LINEAR_GROUP;
  let rows = count / 32768u + 1u;
  return vec3u((count + rows - 1u) / rows, rows, 1u);
}
