// Builds elements and formats figures. Strings only ever become text nodes or attribute values.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child));
  return node;
}

/** `html("p.note.small", "text", child)`. Children may be nested in arrays, and empty ones are left out. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes.length ? { class: classes.join(" ") } : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

const card = (title, note, ...content) =>
  html("div.card", html("div.card-head", html("h3", title), html("span.muted", note)), content);
const badge = (tone, text) => html(`span.badge.${tone}`, text);
/** Messages put commands between backticks. */
const message = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html("code", part) : part));
const empty = (text) => html("p.empty", text);

function table(heading, rows) {
  // On a narrow screen each cell shows its own heading.
  const cell = (content, index) => fill(html("td"), typeof heading[index] === "string" ? { "data-heading": heading[index] } : {}, [content]);
  const body = rows.map((cells) => html("tr", cells.map(cell)));
  return html("table", html("thead", html("tr", heading.map((content) => html("th", content)))), html("tbody", body));
}

const NONE = "–";
const orNone = (format) => (value) => (value == null ? NONE : format(value));
const digits = (value) => value.toLocaleString("en", value < 1 ? { maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 });
const whole = orNone((value) => Math.round(value).toLocaleString("en"));
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const duration = orNone((ms) => (ms < 1000 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`));
// Rounded down, so that one failure in a million is not shown as none.
const percent = orNone((rate) => `${Math.floor(rate * 1000 + 1e-9) / 10}%`);
const bytes = orNone((size) => {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${digits(size / 1000 ** power)} ${["B", "KB", "MB", "GB"][power]}`;
});

function timeFormat(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => (Number.isNaN(+new Date(time)) ? NONE : format.format(new Date(time)));
}
const day = timeFormat({ month: "short", day: "numeric" });
const clock = timeFormat({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const dayAndTime = timeFormat({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
