// The fields of the server's answers that the dashboard uses. `schema/openapi.json` has them all.

import type { Failure } from "./api.js";
import type { Content } from "./dom.js";

export type View = (setup: Setup) => Content;
export type Query = Record<string, string | number | boolean | undefined>;
export type Instant = string | number;
export type Stretch = [start: string, end: string];

/** What a `Resource` and a `Feed` have in common. */
export interface Loadable<T> {
  value: T | undefined;
  failure: Failure | null;
  isCurrent: boolean;
}

export interface Health {
  syncing: boolean;
  needs_token: boolean;
  demo: boolean;
  sync_error: string | null;
}

export type SessionState = "waiting" | "finished" | "running" | "idle";

export interface DueNotifications {
  notifications: { sessionId: string; at: string; headline: string; project: string; title?: string }[];
  now: string;
}

export interface Agent {
  name: string;
  label: string;
  is_live_without_hooks: boolean;
  has_hooks: boolean;
  folders: string[];
}

export interface Setup {
  timezone: string;
  today: string;
  now: number;
  retention_days: number;
  gap_minutes: number;
  attention_minutes: number;
  can_write: boolean;
  role: "admin" | "member" | "reader";
  has_token: boolean;
  calendar: string | null;
  agents: Agent[];
  command: string;
  settings_file: string;
  person: string;
  reads_transcripts: boolean;
  has_found_transcripts: boolean;
}

export interface LiveRow {
  sessionId: string;
  hasActivePrompt: boolean;
  isWaitingForPermission?: boolean;
  isWaitingForUserQuestion?: boolean;
  updatedAt?: string;
}

export interface LiveState {
  catalogVersion: { generation: string; revision: number };
  sessions: LiveRow[];
}

export interface Row extends LiveRow {
  workspaceCwd: string;
  createdAt: string;
  displayName?: string;
  agent: string;
  machine: string;
  person: string;
  project: string;
  branch: string | null;
  activeMinutes: number;
  parentSessionId?: string;
  resumeCommand?: string;
  state?: SessionState;
  stateSince?: string;
  mayBeRunning?: boolean;
  hasTurnError?: boolean;
  isArchived: boolean;
  isPinned?: boolean;
  groupId?: string | null;
}

export interface CatalogPage {
  sessions: Row[];
  nextCursor?: string;
}

export interface Group {
  id: string;
  workspaceCwd: string;
  name: string;
  color: string;
}

export interface SessionDay {
  date: string;
  activeMinutes: number;
  runningMinutes: number;
  projects: string[];
  branches: string[];
}

export interface SessionDetails {
  session: Row;
  branches: string[];
  days: SessionDay[];
}

export interface Totals {
  active_minutes: number;
  block_minutes: number;
  agent_minutes: number;
  estimated_minutes: number;
  running_minutes: number;
  attended_minutes: number;
}

export interface Day extends Totals {
  work_date: string;
  peak_concurrency: number;
}

export type HeatmapDay = Pick<Day, "work_date" | "active_minutes" | "peak_concurrency">;

export interface Token {
  id: number;
  person: string;
  role: string;
  created_at: string;
  revoked_at: string | null;
}

export interface DaysReport {
  days: Day[];
  totals: Totals;
  notice?: string | null;
}

export interface HistoryPage {
  entries: { work_date: string; project: string }[];
  next_cursor: string | null;
}

/** One session's part in a block. */
export interface Part {
  session_id: string;
  title: string | null;
  agent: string;
  branches: string[];
  estimated: boolean;
  minutes: number;
  stretches: Stretch[];
}

export interface Block {
  start: string;
  end: string;
  active_minutes: number;
  worked: Stretch[];
  sessions: Part[];
}

export interface Lane {
  project: string;
  person: string;
  active_minutes: number;
  attended_minutes: number;
  blocks: Block[];
  acts: Stretch[];
  unattended: Stretch[];
  running: Stretch[];
  attended: Stretch[];
  ignored: Stretch[];
  added: { correction_id: number; start: string; end: string; note: string | null }[];
}

export interface Frame {
  work_date: string;
  start: string;
  end: string;
}

export interface Timeline extends DaysReport {
  frames: Frame[];
  lanes: Lane[];
}

export interface Billed {
  active_minutes: number;
  block_minutes: number;
  minutes: number;
  billed_minutes: number;
}

export interface SheetRow extends Billed {
  date: string;
  client: string;
  person: string;
  amount?: string;
  currency?: string;
  rate?: string;
  description: string;
  projects: string[];
  shared_with: { client: string; minutes: number }[];
  statement?: number;
  explanation: {
    steps: { kind: string; minutes: number }[];
    sessions: {
      session_id: string;
      title: string | null;
      project: string;
      minutes: number;
      moved?: boolean;
    }[];
  };
}

export interface Sum extends Billed {
  amounts: Record<string, string>;
}

export interface UsageSum {
  requests: number;
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  cost_usd: string;
  unpriced_requests: number;
}

export interface UsageRow extends UsageSum {
  key: string;
  title?: string;
}

export interface UsageReport {
  rows: UsageRow[];
  totals: UsageSum;
  notices: string[];
}

export interface Account {
  cost_usd: string | null;
  unpriced_requests: number;
  client: string;
  basis: string;
  round_to: number;
  rate: string | null;
  currency: string | null;
  paying: boolean;
  totals: Sum;
}

export interface Timesheet {
  rows: SheetRow[];
  totals: Sum;
  paying_totals: Sum;
  clients: Account[];
  notices: string[];
}

export interface Rate {
  rate: string;
  from?: string;
}

export interface Client {
  name: string;
  projects: string[];
  basis: string;
  round_to: number;
  currency: string | null;
  rates: Rate[];
  source: "store" | "config";
  hides_config: boolean;
}

export interface Project {
  name: string;
  client: string | null;
  minutes: number;
  ignored_minutes: number;
  added_minutes: number;
  problem: string | null;
}

export interface Expiring {
  client: string;
  minutes: number;
  first_date: string;
  expires_on: string;
}

export interface Effects {
  effects: { client: string; before: Sum; after: Sum; first_date: string; last_date: string }[];
  notices: string[];
}

export interface Correction extends Effects {
  id: number;
  kind: "add" | "move" | "ignore" | "note";
  person: string | null;
  session_id: string | null;
  project: string | null;
  to: string | null;
  start: string | null;
  end: string | null;
  client: string | null;
  date: string | null;
  note: string | null;
  created_at: string;
  undone_at: string | null;
}

export interface StatementSummary {
  id: number;
  status: "preview" | "closed" | "void";
  client: string;
  from: string;
  to: string;
  timezone: string;
  sender: string;
  supplements: number | null;
  closed_at: string;
  basis: string;
  round_to: number;
  currency: string | null;
  totals: Sum;
}

export interface Change {
  date: string;
  person: string;
  before: Sum;
  after: Sum;
  late_minutes: number;
  description: string | null;
}

export interface Statement extends StatementSummary {
  rows: SheetRow[];
  changes: Change[];
  notices: string[];
}
