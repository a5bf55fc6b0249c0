// The plots.

// A narrow screen gets a narrow plot, so that its labels keep their size.
const PLOT_WIDTH = innerWidth < 560 ? 330 : 560;
const PLOT = { width: PLOT_WIDTH, height: 190, left: 50, right: PLOT_WIDTH - 10, top: 10, bottom: 164 };
const PERCENTILES = [["p50", "P50"], ["p95", "P95"], ["p99", "P99"]];

const legend = (items) => html("span.legend", items.map(([tone, label]) => html("span", html(`i.${tone}`), label)));

/** Maps times to 0..1 between whole powers of ten. */
function logScale(values) {
  const logs = values.map((value) => Math.log10(Math.max(value, 0.01)));
  const low = Math.floor(Math.min(...logs));
  const high = Math.max(low + 1, Math.ceil(Math.max(...logs)));
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, step) => 10 ** (low + step)),
    share: (value) => (Math.log10(Math.max(value, 0.01)) - low) / (high - low),
  };
}

/** Maps counts to 0..1 under a round top. */
function linearScale(values) {
  const rough = Math.max(1, Math.max(...values) / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const steps = Math.max(1, Math.ceil(Math.max(...values) / step));
  return { ticks: Array.from({ length: steps + 1 }, (_, index) => index * step), share: (value) => value / (steps * step) };
}

/** Axes and tooltips around what `draw(x, y, slotWidth)` returns. Each period with events has one slot. */
function timePlot(periods, { label, scale, tickText, tooltip, draw }) {
  const { points, seconds } = periods;
  const slot = (PLOT.right - PLOT.left) / points.length;
  const x = (index) => PLOT.left + slot * (index + 0.5);
  const y = (value) => PLOT.bottom - scale.share(value) * (PLOT.bottom - PLOT.top);
  const when = (point) => (seconds >= 86400 ? day : seconds >= 60 ? dayAndTime : clock)(point.start * 1000);
  const every = Math.ceil(points.length / Math.floor(PLOT.width / 140));
  const isLabelled = (index) => index % every === Math.floor(every / 2) && x(index) < PLOT.right - 30;
  return svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": label },
    scale.ticks.map((tick) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: PLOT.left - 8, y: y(tick) + 4, "text-anchor": "end" }, tickText(tick)),
    ]),
    points.map((point, index) => isLabelled(index) && svg("text", { x: x(index), y: PLOT.height - 6, "text-anchor": "middle" }, when(point))),
    draw(x, y, slot),
    points.map((point, index) =>
      svg(
        "rect",
        { class: "slot", x: x(index) - slot / 2, y: PLOT.top, width: slot, height: PLOT.bottom - PLOT.top },
        svg("title", {}, `${when(point)}\n${tooltip(point)}`),
      ),
    ),
  );
}

function latencyPlot(periods) {
  const { points } = periods;
  const plot = timePlot(periods, {
    label: "Latency percentiles over time",
    scale: logScale(points.flatMap((point) => [point.p50_ms, point.p99_ms])),
    tickText: duration,
    tooltip: (point) => PERCENTILES.map(([key, name]) => `${name} ${duration(point[`${key}_ms`])}`).join("\n"),
    draw: (x, y) =>
      [...PERCENTILES].reverse().map(([key]) => {
        const places = points.map((point, index) => [x(index), y(point[`${key}_ms`])]);
        const dots = points.length < 20 && places.map(([cx, cy]) => svg("circle", { class: key, cx, cy, r: 3 }));
        return [svg("polyline", { class: key, points: places.join(" ") }), dots];
      }),
  });
  return card("Over time", legend(PERCENTILES), plot);
}

function failurePlot(periods) {
  const plot = timePlot(periods, {
    label: "Events and failures over time",
    scale: linearScale(periods.points.map((point) => point.count)),
    tickText: (count) => count.toLocaleString("en", { notation: "compact" }),
    tooltip: (point) => `${counted(point.count, "event")}\n${whole(point.failures)} with a failure`,
    draw: (x, y, slot) =>
      periods.points.map((point, index) => {
        const width = Math.min(28, slot * 0.72);
        const bar = (tone, count) => {
          // One failure among thousands of events must still show.
          const height = Math.max(4, PLOT.bottom - y(count));
          return count > 0 && svg("rect", { class: tone, x: x(index) - width / 2, y: PLOT.bottom - height, width, height, rx: 1.5 });
        };
        return [bar("volume", point.count), bar("bad", point.failures)];
      }),
  });
  return card("Events and failures", legend([["volume", "Events"], ["bad", "With a failure"]]), plot);
}

/** One row's percentiles as dots on a shared scale. */
function spread(runs, scale) {
  const at = (ms) => `${scale.share(ms) * 100}%`;
  const width = `${(scale.share(runs.p99_ms) - scale.share(runs.p50_ms)) * 100}%`;
  return html(
    "div.spread",
    scale.ticks.map((tick) => styled(html("u"), { left: at(tick) })),
    styled(html("b"), { left: at(runs.p50_ms), width }),
    [...PERCENTILES].reverse().map(([key]) => styled(html(`i.${key}`), { left: at(runs[`${key}_ms`]) })),
  );
}

const spreadAxis = (scale) =>
  html("div.spread", scale.ticks.map((tick) => styled(html("span", duration(tick)), { left: `${scale.share(tick) * 100}%` })));

/** A bar split among `[tone, count]` parts. */
const shares = (parts) =>
  html("div.shares", parts.map(([tone, count]) => count > 0 && styled(html(`i.${tone}`), { flexGrow: count })));
