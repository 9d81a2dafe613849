// What rig/console/mending/answers.py sends. A number that is unknown arrives as null.

type Pixel = [number, number];
type MaybePixel = Pixel | [null, null];
/** The first and the last instant. */
type Span = [number, number];

interface MendView {
  name: string;
  filmed: boolean;
  size: Pixel | null;
  corner: Pixel;
}

interface DoubtfulSpan {
  first: number;
  last: number;
  joint: number;
  view: number;
  sign: "gap" | "stretch" | "jump" | "misfit";
}

interface ListedMend {
  id: string;
  words: string;
  outcome: "used" | "outside_span" | "other_person" | "no_camera" | "no_joint";
  place: { first: number; last: number; instant: number; view: number; joint: number | null } | null;
}

interface MendTrial {
  basis: string;
  instants: number;
  start_s: number;
  rate_hz: number;
  page_instants: number;
  joints: string[];
  sides: string[];
  segments: [number, number][];
  views: MendView[];
  angles: { title: string; columns: { index: number; side: string }[] }[];
  focus: string[];
  /** By joint, the title of the angle that shows it best. */
  angle_of: (string | null)[];
  doubts: DoubtfulSpan[];
  mends: ListedMend[];
  ahead: boolean;
  notes: string[];
  row: { folder: string; labels: Record<string, string>; status: string; faults: string[]; report: string | null };
}

interface ViewAtInstant {
  frame: number;
  points: MaybePixel[];
  states: ("used" | "dropped" | "placed" | "key")[];
  measured: MaybePixel | null;
  lines: { from: number; path: Pixel[] }[];
}

interface MendInstant {
  instant: number;
  views: ViewAtInstant[];
}

interface MendCurves {
  first: number;
  /** By column, then by instant. */
  degrees: (number | null)[][];
}

/** What the user has chosen. */
interface Choice {
  instant: number;
  view: number;
  joint: number;
  span: Span | null;
  zoomed: boolean;
  /** Where the chosen joint is being moved to, until that is saved. */
  moved: Pixel | null;
}
