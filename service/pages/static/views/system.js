// Look-ups into a resolved problem. Users' ids are keys of Maps, since one may well be called "constructor".

const COLOURS = [
  "#3f73d8",
  "#e08a2e",
  "#2f9e7e",
  "#9a62cf",
  "#d9628f",
  "#36a3c4",
  "#8a9a2b",
  "#b5714a",
  "#6670b8",
  "#c9a60e",
  "#5d8f8c",
  "#a85c9e",
];

export const mapOf = (object) => new Map(Object.entries(object ?? {}));

export const byId = (items) => new Map(items.map((item) => [item.id, item]));

export class System {
  constructor(problem) {
    const { processors, routers, links, boards } = problem.hardware;
    this.problem = problem;
    this.parts = byId([...processors, ...routers, ...links, ...boards]);
    this.networks = byId(problem.application.networks);
    this.scenarios = byId(problem.fallbacks.scenarios);
    this.periodic = problem.application.sensors.some((sensor) => sensor.rate_hz);
    this.colours = new Map([...this.networks.keys()].map((id, index) => [id, COLOURS[index % COLOURS.length]]));
  }

  /** The network of which a placement is a stream, `detect[2]`, or a lane, `detect#1`. */
  networkOf(task) {
    const names = [task, task.replace(/#\d+$/, ""), task.replace(/\[\d+\](#\d+)?$/, "")];
    return names.find((name) => this.networks.has(name));
  }

  colourOf(task) {
    return this.colours.get(this.networkOf(task)) ?? "#8b95a5";
  }

  /** These parts, and everything on those that are boards. */
  within(ids) {
    const found = new Set(ids);
    for (const id of found) for (const member of this.parts.get(id).parts ?? []) found.add(member);
    return found;
  }

  /** What is down, what is on it, and the links that end there. */
  lostIn({ down = [], scenarios = [] }) {
    const lost = this.within([...down, ...scenarios.flatMap((name) => this.scenarios.get(name).down)]);
    for (const link of this.problem.hardware.links) if (link.ends.some((end) => lost.has(end))) lost.add(link.id);
    return lost;
  }

  limitIn({ scenarios = [] }, total) {
    const stated = [this.problem, ...scenarios.map((name) => this.scenarios.get(name))];
    const limit = Math.min(...stated.map(({ limits }) => limits[total] ?? Infinity));
    return limit < Infinity ? limit : null;
  }

  /** Those of these parts for which a figure that the total needs is unknown. */
  lacking(total, parts) {
    const running = (part) => Object.values(part.precisions ?? {}).map((each) => each[total] ?? each.power_w);
    const needed = (part) =>
      total === "energy_mj"
        ? running(part)
        : total.endsWith("power_w")
          ? [part.idle_power_w, ...running(part)]
          : [part[total]];
    return parts.filter((id) => needed(this.parts.get(id)).includes("unknown"));
  }

  get weights() {
    const { objective, survive } = this.problem;
    const usual = survive ? "cost" : this.periodic ? "power_w" : "latency_ms";
    return Object.keys(objective).length ? objective : { [usual]: 1 };
  }
}

export const found = (mapping) => mapping.status === "optimal" || mapping.status === "feasible";

export const estimated = (mapping) => Object.values(mapping.placements).some(({ basis }) => basis !== "measured");
