// Each chain as a flow of steps, with how those went.

const arrows = (parts) => parts.map((part, index) => [index > 0 && html("span.arrow", "→"), part]);

function stepView(name, isCritical, runs) {
  const title = html("b", name, isCritical && html("span.muted", " critical"));
  if (!runs) return html("div.step", title, html("span.muted", "not run"));
  const { passed, asked, blocked, skipped } = runs.outcomes;
  const counts = [["good", passed, "passed"], ["warn", asked, "asked"], ["warn", blocked, "blocked"], ["bad", runs.failures, "failed"], ["plain", skipped, "skipped"]];
  const words = counts.filter(([, count]) => count > 0).map(([, count, word]) => `${whole(count)} ${word}`);
  const times = runs.count > 1 ? `median ${duration(runs.p50_ms)}, slowest ${duration(runs.max_ms)}` : duration(runs.max_ms);
  return html("div.step", title, html("span.muted", words.join(", ")), html("span.muted", times), shares(counts));
}

/** `recorded` holds each chain's figures by name. */
function nodeViews(nodes, chain, recorded) {
  const row = (label, inner, owner = chain) => html("div.flow", label && html("span.muted", label), arrows(nodeViews(inner, owner, recorded)));
  const group = (label, ...rows) => html("div.group", html("span.muted", label), rows);
  const views = {
    step: ({ name, critical }) => stepView(name, critical, recorded.get(chain)?.steps.find((step) => step.name === name)),
    chain: ({ name, nodes }) => group(`chain ${name}`, row("", nodes, name)),
    parallel: ({ branches }) => group("at once", branches.map((branch) => row("", [branch]))),
    condition: ({ test, then, otherwise }) => group(`if ${test}`, row("then", then), otherwise.length > 0 && row("else", otherwise)),
  };
  return nodes.map((node) => views[node.kind](node));
}

function flowView(flow, recorded) {
  const marks = [!flow.on.length && "when called", !flow.enabled && "disabled", flow.background && "in the background", flow.when && `if ${flow.when}`];
  const triggers = [
    ...flow.on.map((event) => badge("info", event)),
    ...[...flow.depends_on.map((name) => `after ${name}`), ...marks].filter((mark) => mark).map((mark) => badge("plain", mark)),
  ];
  return html(
    "div.chain",
    html("div", html("b", flow.name), html("p.muted", flow.description)),
    html("div.flow", arrows([html("div.triggers", triggers), ...nodeViews(flow.nodes, flow.name, recorded)])),
  );
}

function chainsView(flows, chains) {
  const recorded = new Map(Object.entries(chains));
  // A chain that has since left the settings is drawn from what it recorded.
  const former = [...recorded].filter(([name]) => !flows.some((flow) => flow.name === name)).map(([name, { events, steps }]) => ({
    name,
    description: "No longer in the settings",
    enabled: true,
    on: Object.keys(events),
    depends_on: [],
    nodes: steps.map((step) => ({ kind: "step", name: step.name })),
  }));
  const children = (node) => [node.nodes, node.branches, node.then, node.otherwise].flatMap((nodes) => nodes ?? []);
  // A chain made only of other chains records no step under its own name.
  const hasRun = (node) => (node.kind !== "step" && recorded.has(node.name)) || children(node).some(hasRun);
  const views = (isWanted) => [...flows, ...former].filter(isWanted).map((flow) => flowView(flow, recorded));
  const unused = views((flow) => !hasRun(flow));
  return card(
    "Flows",
    "Each step with its outcomes and times",
    views(hasRun),
    unused.length > 0 && html("details.unused", html("summary", `${counted(unused.length, "chain")} did not run`), unused),
  );
}
