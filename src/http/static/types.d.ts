// The JSON that the daemon sends, as far as the page reads it.

export type Rect = [x: number, y: number, width: number, height: number];

/** A time in milliseconds, and the value from then on. Null begins a gap. */
export type Point = [time: number, value: unknown];

export interface Reading {
  captured_at: string;
  value: unknown;
  text: string;
  title?: string;
  added?: string;
  event?: undefined;
  id: number;
  watch: string;
  confidence: number | null;
  served_by: string;
  latency_ms: number;
  stale: boolean;
}

export interface Freshness {
  watch: string;
  state: string;
  reading_id: number | null;
  fresh: boolean;
}

export type WatchEvent =
  | Reading
  | { event: "changed" | "removed"; watch: string }
  | { event: "capture"; watch: string; state: string }
  | { event: "heartbeat"; watches: Freshness[] };

/** What the events have told of one watch. */
export interface Seen {
  state: string;
  reading: Reading | null;
  fresh: boolean;
}

export interface Target {
  window: string | null;
  display: string | number | null;
  video: string | null;
}

/** A watch's keys, as the config file names them. Null leaves one out. */
export interface Keys extends Target {
  rect: Rect | "auto" | null;
  [key: string]: unknown;
}

/** What the editor holds, and the watch that it was opened on. */
export interface Form {
  watch: string | null;
  keys: Partial<Keys>;
}

export interface Watch extends Target {
  name: string;
  keys: Keys;
  task: string;
  ask: string;
  type: string;
  paused: boolean;
  from_file: boolean;
  why_null: string | null;
  message: string | null;
  error: string | null;
  counters: Record<string, number>;
}

export interface Status {
  config: string | null;
  model: string;
  model_state: string;
  loading: { step: string; done_bytes: number; total_bytes: number } | null;
  problem: string | null;
  config_error: string | null;
  hardware: { device: string; fallback: string } | null;
  remote: { notice: string } | null;
  watches: Watch[];
  overlay_token: string;
  notices: { watch: string; condition: string; value: unknown; at: string | null }[];
}

export interface Sources {
  displays: { number: number; name: string; bounds: Rect; main: boolean }[];
  windows: { id: number; title: string; app: string; match: string | null }[];
  devices: { video: string; name: string }[];
  has_picker: boolean;
  notes: string[];
}

export interface Answer {
  value: unknown;
  text: string;
  confidence: number | null;
  cached: boolean;
  total_ms: number;
}

/** A value that the daemon has found in the picture. */
export interface Found {
  rect: Rect;
  type: string;
}

export interface Outline extends Found {
  outline: Rect;
  value: unknown;
  label: string;
}

export interface Chart {
  svg: string;
  legend: [value: unknown, color: string][];
  edges: [number, number];
  times: [number, number];
  points: Point[];
}

/** An alert or a mirror. */
export interface Rule {
  index: number;
  watch: string;
  keys: Record<string, unknown>;
  error: string;
  condition?: string;
  action?: string;
  is_locked?: boolean;
  fired_at?: string | null;
  failed_at?: string | null;
  written_at?: string | null;
}
