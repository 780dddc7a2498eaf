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
  calendar: string | null;
  agents: Agent[];
  command: string;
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
}

export interface Sum extends Billed {
  amounts: Record<string, string>;
}

export interface Account {
  client: string;
  basis: string;
  round_to: number;
  rate: string | null;
  currency: string | null;
  totals: Sum;
}

export interface Timesheet {
  rows: SheetRow[];
  totals: Sum;
  clients: Account[];
  notices: string[];
}
