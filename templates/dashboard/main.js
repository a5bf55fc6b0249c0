// Fills the page from its data.

const data = JSON.parse(document.getElementById("data").textContent);
const add = (selector, ...children) => fill(document.querySelector(selector), {}, children);
const facts = (rows) => html("dl", rows.map(([name, value]) => html("div", html("dt", name), html("dd", value))));

function tiles({ total, guard, checkpoints, memory, injection }) {
  const tile = (label, value, note) => html("div.card.tile", html("span.muted", label), html("b", value), html("span.muted", note));
  return [
    tile("Events", whole(total.count), `${duration(total.total_ms)} of hook time`),
    tile("Median latency", duration(total.p50_ms), `P99 ${duration(total.p99_ms)}`),
    tile("Success rate", percent(total.success_rate), `${whole(total.failures)} with a failure`),
    tile("Checkpoints", whole(checkpoints.taken), `${bytes(checkpoints.disk_bytes)} on disk`),
    tile("Irreversible calls", whole(guard.irreversible), `of ${whole(guard.safe + guard.undoable + guard.irreversible)} judged`),
    tile("Memories recalled", whole(memory.memories_recalled), `hit rate ${percent(injection.hit_rate)}`),
  ];
}

function eventsView({ events }) {
  const rows = Object.entries(events).sort(([, first], [, second]) => second.count - first.count);
  if (!rows.length) return html("div.card", empty("No events in this period."));
  const scale = logScale(rows.flatMap(([, runs]) => [runs.p50_ms, runs.p99_ms]));
  const cells = ([name, runs]) => [
    name,
    spread(runs, scale),
    whole(runs.count),
    PERCENTILES.map(([key]) => duration(runs[`${key}_ms`])),
    html(runs.failures ? "span.failing" : "span", percent(runs.success_rate)),
  ].flat();
  return card("Latency by event", legend(PERCENTILES), table(["Event", spreadAxis(scale), "Count", "P50", "P95", "P99", "Success"], rows.map(cells)));
}

function failuresView({ failures, retries }) {
  const row = (failure) =>
    html(
      "li",
      html("div.row", html("span", html("b", failure.source), " ", failure.cause), html("span", whole(failure.count))),
      styled(shares([["bad", 1]]), { width: `${(failure.count / failures[0].count) * 100}%` }),
      html("p.muted", `${dayAndTime(failure.last_time)} · `, message(failure.last_detail)),
    );
  const list = failures.length ? html("ul.list", failures.slice(0, 50).map(row)) : empty("Nothing failed.");
  return card("Failures by cause", counted(retries, "retry", "retries"), list);
}

function breakersView({ breakers }) {
  const tones = { open: "bad", "half-open": "warn", closed: "good" };
  const row = ({ time, step, state }) =>
    html("li.row", html("span", html("b", step), " ", badge(tones[state] ?? "plain", state)), html("span.muted", dayAndTime(time)));
  const list = breakers.changes ? html("ul.list", [...breakers.recent].reverse().map(row)) : empty("No breaker has opened.");
  return card("Circuit breakers", counted(breakers.changes, "change"), list);
}

function featuresView({ guard, memory, injection, checkpoints }) {
  const verdicts = Object.entries(VERDICT_TONES);
  const rules = Object.entries(guard.rules).sort(([, first], [, second]) => second - first).slice(0, 4);
  const stored = (store) => ["Stored now", `${whole(store.stored)} · ${bytes(store.disk_bytes)}`];
  return html(
    "div.columns",
    card(
      "Guard and checkpoints",
      "",
      shares(verdicts.map(([verdict, tone]) => [tone, guard[verdict]])),
      legend(verdicts.map(([verdict, tone]) => [tone, `${whole(guard[verdict])} ${verdict}`])),
      facts([...rules.map(([rule, count]) => [["Rule ", html("code", rule)], whole(count)]), ["Checkpoints taken", whole(checkpoints.taken)], stored(checkpoints)]),
    ),
    card(
      "Memory and context",
      "",
      shares([["memory", memory.recalls], ["plain", memory.searches - memory.recalls]]),
      legend([["memory", `${counted(memory.recalls, "prompt")} with a recall`], ["plain", `${whole(memory.searches - memory.recalls)} without`]]),
      facts([
        ["Mean relevance of the best memory", injection.mean_relevance?.toFixed(2) ?? NONE],
        ["Mean tokens in a recall", whole(injection.mean_memory_tokens)],
        ["Mean characters in any injection", whole(injection.mean_characters)],
        ["Turns captured", whole(memory.captures)],
        ["Turns dropped for low quality", whole(memory.dropped)],
        stored(memory),
      ]),
    ),
  );
}

function drawPage({ stats, periods, timeline, flows, generated, version }) {
  const start = stats.since ?? (periods.points.length ? periods.points[0].start * 1000 : generated);
  document.title = `${stats.project} · alfred-hooks`;
  add("#project", stats.project);
  add("#period", `${dayAndTime(start)} to ${dayAndTime(generated)}`);
  add("#notices", stats.warnings.map((warning) => html("p.notice", `Warning: ${warning}`)));
  add("#tiles", tiles(stats));
  add("#plots", periods.points.length > 0 && [latencyPlot(periods), failurePlot(periods)]);
  add("#conversations", timelineView(timeline));
  add("#events", eventsView(stats), html("div.columns", failuresView(stats), breakersView(stats)));
  add("#features", featuresView(stats));
  add("#chains", chainsView(flows, stats.chains));
  add("footer", `Written by alfred-hooks ${version}. This page holds prompts, commands and file names, cleared of secrets. Its plots leave out times without events.`);
}

drawPage(data);
