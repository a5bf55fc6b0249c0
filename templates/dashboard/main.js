// Fills the page from its data.

const data = JSON.parse(document.getElementById("data").textContent);
const add = (selector, ...children) => fill(document.querySelector(selector), {}, children);
const facts = (rows) => html("dl", rows.map(([name, value]) => html("div", html("dt", name), html("dd", value))));

function tiles({ activity, objections, total }, { totals, is_cut }) {
  const tile = (label, value, note) => html("div.card.tile", html("span.muted", label), html("b", value), html("span.muted", note));
  const latest = is_cut && " in the latest turns";
  return [
    tile("Prompts", whole(activity.prompts), [`${whole(totals.changing_turns)} led to changes`, latest]),
    tile("Files changed", whole(totals.files), [lineCounts(totals) || "no lines", latest]),
    tile("Tool calls", whole(activity.calls), `${whole(activity.failed_calls)} failed, ${whole(objections.blocked)} blocked`),
    tile("Asked about", whole(objections.asked), `${whole(objections.ran)} then ran, ${whole(objections.not_run)} did not`),
    tile("Steps undone", whole(totals.undone_steps), [`of ${whole(totals.changing_steps)} with changes`, latest]),
    tile("Hook failures", whole(total.failures), `in ${counted(total.count, "event")}`),
  ];
}

/** `rows` holds `[name, runs]`. */
function latencyView(title, note, heading, rows) {
  rows = rows.filter(([, runs]) => runs.count > 0);
  if (!rows.length) return null;
  const scale = logScale(rows.flatMap(([, runs]) => [runs.p50_ms, runs.p99_ms]));
  const cells = ([name, runs]) => [
    name,
    spread(runs, scale),
    whole(runs.count),
    [...PERCENTILES.map(([key]) => key), "max"].map((key) => duration(runs[`${key}_ms`])),
    html(runs.failures ? "span.failing" : "span", percent(runs.success_rate)),
  ].flat();
  const view = table([heading, spreadAxis(scale), "Count", "P50", "P95", "P99", "Slowest", "Success"], rows.map(cells));
  return card(title, [html("span.note", note), legend(PERCENTILES)], html("div.latency", view));
}

function latencyViews({ total, events, chains }) {
  const steps = Object.entries(chains).flatMap(([chain, { steps }]) => steps.map((step) => [`${chain}/${step.name}`, step]));
  const by = (key) => ([, first], [, second]) => second[key] - first[key];
  return [
    latencyView("By event", `${duration(total.total_ms)} in all`, "Event", Object.entries(events).sort(by("count"))),
    latencyView("By step", "The most time first", "Step", steps.sort(by("total_ms"))),
  ];
}

function objectionsView({ objections, guard }) {
  const verdicts = Object.entries(VERDICT_TONES);
  const sources = Object.entries(objections.sources).sort(([, first], [, second]) => second.asked + second.blocked - first.asked - first.blocked);
  const row = ([source, { asked, ran, not_run, blocked }]) => [html("code", source), ...[asked, ran, not_run, blocked].map(whole)];
  const waived = Object.keys(guard.rules).filter((rule) => !Object.hasOwn(objections.sources, rule));
  return card(
    "Questions and blocks",
    legend(verdicts.map(([verdict, tone]) => [tone, `${whole(guard[verdict])} ${verdict}`])),
    shares(verdicts.map(([verdict, tone]) => [tone, guard[verdict]])),
    sources.length ? table(["Rule or step", "Asked", "Then ran", "Did not run", "Blocked"], sources.map(row)) : empty("Nothing was asked about or blocked."),
    waived.length > 0 && facts(waived.map((rule) => [[html("code", rule), " fired without a question"], whole(guard.rules[rule])])),
  );
}

function failuresView({ failures, retries }) {
  const row = (failure) =>
    html(
      "li",
      html("div.row", html("span", html("b", failure.chain != null && `${failure.chain}/`, failure.source), " ", failure.cause), html("span", whole(failure.count))),
      styled(shares([["bad", 1]]), { width: `${(failure.count / failures[0].count) * 100}%` }),
      html("p.muted", `${dayAndTime(failure.last_time)} · `, message(failure.last_detail)),
    );
  const list = failures.length ? html("ul.list", failures.map(row)) : empty("No hook failed.");
  return card("Hook failures by cause", counted(retries, "retry", "retries"), list);
}

function breakersView({ breakers }) {
  const tones = { open: "bad", "half-open": "warn", closed: "good" };
  const row = ({ time, step, state }) =>
    html("li.row", html("span", html("b", step), " ", badge(tones[state] ?? "plain", state)), html("span.muted", dayAndTime(time)));
  const list = breakers.changes ? html("ul.list", [...breakers.recent].reverse().map(row)) : empty("No breaker has opened.");
  return card("Circuit breakers", counted(breakers.changes, "change"), list);
}

function storesView({ memory, injection, checkpoints }) {
  const stored = (name, store) => [`${name} stored`, `${whole(store.stored)} · ${bytes(store.disk_bytes)}`];
  return card(
    "Memory and checkpoints",
    legend([["memory", `${counted(memory.recalls, "prompt")} with a recall`], ["plain", `${whole(memory.searches - memory.recalls)} without`]]),
    shares([["memory", memory.recalls], ["plain", memory.searches - memory.recalls]]),
    facts([
      ["Memories recalled", whole(memory.memories_recalled)],
      ["Mean relevance of the best memory", injection.mean_relevance?.toFixed(2) ?? NONE],
      ["Mean tokens in a recall", whole(injection.mean_memory_tokens)],
      ["Mean characters in any injection", whole(injection.mean_characters)],
      ["Turns captured", whole(memory.captures)],
      ["Turns dropped for low quality", whole(memory.dropped)],
      stored("Memories", memory),
      ["Checkpoints taken", whole(checkpoints.taken)],
      stored("Checkpoints", checkpoints),
    ]),
  );
}

/** In place of figures that would all be zero. */
function drawWelcome(advice) {
  const promise = "Write this page again afterwards: it will show each prompt with the files that it changed, and the command that takes it back.";
  add("#conversations", html("div.card.welcome", html("h3", "No conversation has been recorded"), html("p", message(advice)), html("p.muted", promise)));
}

function drawFigures({ stats, periods, flows }) {
  add("#features", html("div.columns", html("div.stack", objectionsView(stats), failuresView(stats), breakersView(stats)), html("div.stack", storesView(stats))));
  add("#latency", periods.points.length > 0 && html("div.columns", latencyPlot(periods), failurePlot(periods)), latencyViews(stats));
  add("#chains", chainsView(flows, stats.chains));
}

function drawPage(data) {
  const { stats, periods, timeline, generated } = data;
  const start = stats.since ?? (periods.points.length ? periods.points[0].start * 1000 : generated);
  document.title = `${stats.project} · alfred-hooks`;
  add("#project", stats.project);
  add("#period", start !== generated && `${dayAndTime(start)} to `, dayAndTime(generated));
  add("#notices", stats.warnings.map((warning) => html("p.notice", `Warning: ${warning}`)));
  if (timeline.turns.length > 0) {
    add("#tiles", tiles(stats, timeline));
    add("#conversations", timelineView(timeline));
  } else drawWelcome(data.advice);
  if (stats.total.count > 0) drawFigures(data);
  else document.querySelectorAll("nav, section:not(#conversations)").forEach((part) => part.remove());
  const held = data.has_diffs ? "prompts, commands and the project's code" : "prompts, commands and file names";
  add("footer", `Written by alfred-hooks ${data.version}. This page holds ${held}, cleared of secrets.`);
}

drawPage(data);
