// Where the hardware goes: in columns, by distance from its best-connected part.

const MOST_ON_A_CARD = 8;

/** Groups `{board?, nodes}` that are each drawn as one card. A board that overlaps a smaller one gets no card. */
export function groupsOf(system) {
  const { processors, routers, boards } = system.problem.hardware;
  const nodes = [...processors, ...routers];
  const candidates = boards.map((board) => {
    const inside = system.within([board.id]);
    return { board, nodes: nodes.filter((node) => inside.has(node.id)) };
  });
  const groupOf = new Map();
  for (const group of candidates.sort((one, other) => one.nodes.length - other.nodes.length)) {
    if (group.nodes.length > MOST_ON_A_CARD || group.nodes.some((node) => groupOf.has(node.id))) continue;
    for (const node of group.nodes) groupOf.set(node.id, group);
  }
  return new Map(nodes.map((node) => [node.id, groupOf.get(node.id) ?? { nodes: [node] }]));
}

/**
 * Columns of groups, from left to right. Each branch of the hub goes whole to the emptier side, so a link only ever
 * joins groups of one column or of two neighbouring ones. Data starts on the left.
 */
export function columnsOf(groupOf, links, sensors) {
  const neighbours = new Map([...groupOf.values()].map((group) => [group, new Set()]));
  for (const [one, other] of links.map(({ ends }) => ends.map((end) => groupOf.get(end)))) {
    if (one === other) continue;
    neighbours.get(one).add(other);
    neighbours.get(other).add(one);
  }
  const first = groupOf.get(sensors[0]?.at) ?? groupOf.values().next().value;
  const degree = (group) => neighbours.get(group).size;
  const busiest = [...neighbours.keys()].reduce((best, group) => (degree(group) > degree(best) ? group : best), first);
  // A mesh has no hub, and is read from where its data starts.
  const hub = branchesOf(busiest, neighbours).length > 1 ? busiest : first;
  const branches = branchesOf(hub, neighbours);

  const [left, right] = [[], []];
  const leads = (branch) => branch.flat().includes(first);
  for (const branch of branches.sort((one, other) => leads(other) - leads(one))) {
    const side = leads(branch) || left.flat().length < right.flat().length ? left : right;
    branch.forEach((layer, depth) => (side[depth] ??= []).push(...layer));
  }
  return { columns: [...left.reverse(), [hub], ...right], hubColumn: left.length };
}

/** What hangs together without the hub, each in layers by distance from it. */
function branchesOf(hub, neighbours) {
  const [taken, branches] = [new Set([hub]), []];
  for (const start of [...neighbours.get(hub), ...neighbours.keys()]) {
    if (taken.has(start)) continue;
    const members = layersFrom([start], neighbours, taken).flat();
    const roots = members.filter((group) => neighbours.get(hub).has(group));
    branches.push(layersFrom(roots.length ? roots : [start], neighbours, new Set([hub])));
  }
  return branches;
}

/** Breadth first. What it reaches is added to `taken`. */
function layersFrom(roots, neighbours, taken) {
  const layers = [];
  const take = (group) => !taken.has(group) && taken.add(group);
  for (let layer = roots.filter(take); layer.length;) {
    layers.push(layer);
    layer = layer.flatMap((group) => [...neighbours.get(group)]).filter(take);
  }
  return layers;
}
