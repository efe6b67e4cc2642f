// The JSON that the daemon sends, as far as the page reads it.

export type Rect = [x: number, y: number, width: number, height: number];

export interface Point {
  captured_at: string;
  value: unknown;
}

export interface Reading extends Point {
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
}

export interface Watch extends Target {
  name: string;
  rect: Rect | null;
  every_ms: number;
  ask: string;
  type: string;
  choices: string[];
  text_color: string | null;
  paused: boolean;
  from_file: boolean;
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
  lasting_port: boolean;
}

export interface Sources {
  displays: { number: number; name: string; bounds: Rect; main: boolean }[];
  windows: { title: string; app: string; bounds: Rect; visible: boolean }[];
  notes: string[];
}

export interface Answer {
  value: unknown;
  text: string;
  confidence: number | null;
  cached: boolean;
  total_ms: number;
}
