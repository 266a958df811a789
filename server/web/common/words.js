// Numbers as people read them.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${number(Number(seconds.toFixed(seconds < 10 ? 1 : 0)))} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 90 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  const unit = ["bytes", "kB", "MB", "GB"][power];
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const worded = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
