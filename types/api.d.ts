// Generated from the OpenAPI document by `uv run python -m scripts.page_types`.

export interface Account {
  client: string;
  basis: "active" | "blocks" | "attended" | "focus";
  round_to: number;
  rate: string | null;
  currency: string | null;
  totals: Sum;
  paying: boolean;
  cost_usd: string | null;
  unpriced_requests: number;
  underpriced_requests: number;
  tickets: Array<TicketTime>;
  budget: Budget | null;
  is_set_up: boolean;
  people: Array<PersonTotals>;
}

export interface Activity {
  events: Array<ActivityEvent>;
  source?: string;
  unattended?: boolean;
}

export interface ActivityEvent {
  ts: string;
  by?: "person" | "machine" | null;
  usage?: EventUsage | null;
}

export interface ActivityResult {
  recorded: number;
  skipped: number;
  skipped_invalid: number;
  skipped_out_of_window: number;
  skipped_expired: number;
  errors: Array<EventError>;
  notices: Array<string>;
}

export interface AddedTime {
  correction_id: number | null;
  start: string;
  end: string;
  note: string | null;
}

export interface Attachment {
  sessionId: string;
  workspaceCwd: string;
  attached: boolean;
  clientId: string;
  createdAt: string;
  sourceType?: string | null;
  sourceId?: string | null;
  sourcePersisted?: boolean | null;
}

export interface BackupInfo {
  file: string;
  can_be_purged: boolean;
}

export interface BackupList {
  backups: Array<BackupInfo>;
}

export interface Beat {
  sessionId: string;
  lastSeenAt: number;
  clientId?: string | null;
}

export interface BillingStep {
  kind: "worked" | "ignored" | "unattended" | "estimated" | "away" | "editor" | "pauses" | "added" | "replaced" | "shared" | "rounding";
  minutes: number;
}

export interface Block {
  start: string;
  end: string;
  active_minutes: number;
  session_ids: Array<string>;
  agents: Array<string>;
  machines: Array<string>;
  branches: Array<string>;
}

export interface Budget {
  client: string;
  month: string;
  hours: number;
  billed_minutes: number;
}

export interface BudgetList {
  budgets: Array<Budget>;
}

export interface CalendarEvents {
  events: Array<ProjectBlock>;
  notice?: string | null;
}

export interface CatalogPage {
  sessions: Array<CatalogRow>;
  nextCursor?: string | null;
}

export interface CatalogRow {
  sessionId: string;
  workspaceCwd: string;
  createdAt: string;
  updatedAt?: string | null;
  displayName?: string | null;
  titleSource?: "manual" | "auto" | null;
  agent: string;
  machine: string;
  person: string;
  project: string;
  branch: string | null;
  activeMinutes: number;
  sourceType?: string | null;
  sourceId?: string | null;
  parentSessionId?: string | null;
  isArchived: boolean;
  isReadOnly?: boolean;
  clientCount: number;
  hasActivePrompt: boolean;
  resumeCommand?: string | null;
  state?: "waiting" | "finished" | "running" | "idle" | null;
  stateSince?: string | null;
  mayBeRunning?: boolean | null;
  isWaitingForPermission?: boolean | null;
  isWaitingForUserQuestion?: boolean | null;
  pendingInteractionCount?: number | null;
  hasTurnError?: boolean | null;
  turnError?: TurnError | null;
  isPinned?: boolean | null;
  pinnedAt?: string | null;
  groupId?: string | null;
  color?: string | null;
}

export interface CatalogVersion {
  generation: string;
  revision: number;
}

export interface Change {
  date: string;
  person: string;
  before: Sum;
  after: Sum;
  late_minutes: number;
  description: string | null;
  reasons: Array<string>;
}

export interface Check {
  code: string;
  message: string;
  client?: string | null;
  from?: string | null;
  to?: string | null;
  statement?: number | null;
  minutes?: number | null;
}

export interface ClientInfo {
  projects: Array<string>;
  basis: "active" | "blocks" | "attended" | "focus";
  round_to: number;
  currency: string | null;
  rates: Array<Rate>;
  ticket_keys?: Array<string> | null;
  budget_hours?: number | null;
  locale?: string | null;
  address?: string | null;
  reference?: string | null;
  name: string;
  source: "store" | "config";
  hides_config: boolean;
  notices: Array<string>;
  version: string | null;
}

export interface ClientList {
  clients: Array<ClientInfo>;
}

export interface ClientName {
  name: string;
}

export interface ClientTerms {
  projects?: Array<string>;
  basis?: "active" | "blocks" | "attended" | "focus";
  round_to?: number;
  currency?: string | null;
  rates?: Array<Rate>;
  ticket_keys?: Array<string> | null;
  budget_hours?: number | null;
  locale?: string | null;
  address?: string | null;
  reference?: string | null;
}

export interface Correction {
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
  made_by: string | null;
  made_as: "admin" | "member" | null;
  undone_by: string | null;
  import_id: number | null;
  session_title: string | null;
  session_project: string | null;
  effects: Array<Effect>;
  supplements: Array<Effect>;
  notices: Array<string>;
}

export interface CorrectionList {
  corrections: Array<Correction>;
}

export interface CorrectionPreview {
  effects: Array<Effect>;
  notices: Array<string>;
  supplements: Array<Effect>;
  person: string | null;
  start: string | null;
  end: string | null;
}

export interface CreatedToken {
  id: number;
  person: string;
  role: "member" | "admin" | "calendar" | "editor";
  created_at: string;
  revoked_at: string | null;
  token: string;
}

export interface Day {
  work_date: string;
  peak_concurrency: number;
  swept?: boolean;
  active_minutes: number;
  block_minutes: number;
  agent_minutes: number;
  estimated_minutes: number;
  running_minutes: number;
  attended_minutes: number;
  focus_minutes: number;
}

export interface DaysReport {
  days: Array<Day>;
  totals: Totals;
  notice?: string | null;
}

export interface Destinations {
  names: Array<string>;
}

export interface DrawnBlock {
  start: string;
  end: string;
  active_minutes: number;
  worked: Array<[string, string]>;
  sessions: Array<Part>;
}

export interface Effect {
  client: string;
  before: Sum;
  after: Sum;
  first_date: string;
  last_date: string;
  statement: number | null;
  is_set_up: boolean;
}

export interface Ending {
  ended_at?: string | null;
}

export interface Entry {
  work_date: string;
  project: string;
  person: string;
  total_sessions: number;
  active_minutes: number;
  block_minutes: number;
  agent_minutes: number;
  estimated_minutes: number;
  blocks: Array<Block>;
  running_minutes: number;
  attended_minutes: number;
  focus_minutes: number;
  swept?: boolean;
}

export interface EventError {
  index: number;
  error: string;
}

export interface EventUsage {
  id: string;
  model: string;
  input_tokens?: number | null;
  cache_read_tokens?: number | null;
  cache_write_tokens?: number | null;
  output_tokens?: number | null;
}

export interface Evidence {
  minutes: Array<string>;
  blocks: Array<Block>;
}

export interface Explanation {
  steps: Array<BillingStep>;
  sessions: Array<RowSession>;
  moved_away: Array<MovedAway>;
}

export interface Extra {
  text: string;
  amount: string;
}

export interface Failure {
  error: string;
  code: string;
}

export interface Frame {
  work_date: string;
  start: string;
  end: string;
}

export interface Group {
  id: string;
  workspaceCwd: string;
  name: string;
  color: string;
  order: number;
  createdAt: string;
  updatedAt: string;
  person?: string | null;
}

export interface GroupChange {
  name?: string | null;
  color?: string | null;
  order?: number | null;
}

export interface Groups {
  groups: Array<Group>;
  colorOptions: Array<string>;
}

export interface Health {
  status: "ok";
  version: string;
  syncing: boolean;
  last_sync_at: string | null;
  last_sweep_at: string | null;
  needs_token: boolean;
  demo: boolean;
  sync_error: string | null;
  sync_failing_since: string | null;
  backup_error: string | null;
}

export interface Heartbeat {
  at?: string | null;
}

export interface Heatmap {
  days: Array<HeatmapDay>;
  notice?: string | null;
  other_days?: Array<string>;
}

export interface HeatmapDay {
  work_date: string;
  active_minutes: number;
  peak_concurrency: number;
  swept?: boolean;
}

export interface HistoryPage {
  entries: Array<Entry>;
  next_cursor: string | null;
  notice?: string | null;
}

export interface HookAnswer {
  sync: boolean;
}

export interface HookEvent {
  session_id: string;
  hook_event_name: string;
  cwd?: string | null;
  transcript_path?: string | null;
  prompt_id?: string | null;
  turn_id?: string | null;
  agent_id?: string | null;
  tool_name?: string | null;
  notification_type?: string | null;
  timestamp?: string | null;
  prompt_is_empty?: boolean;
  confirmation_type?: string | null;
  has_background_subagent?: boolean;
  sent_at?: number | null;
  machine?: string | null;
  person?: string | null;
}

export interface Identity {
  person: string;
  timezone: string | null;
}

export interface ImportResult {
  id: number | null;
  rows: Array<ImportRow>;
  added_minutes: number;
  withdrawn: number;
  left_out: Record<string, number>;
  effects: Array<Effect>;
  notices: Array<string>;
  left_out_rows: Array<LeftOutRow>;
  taken_back: Array<ImportRow>;
  needs_email: boolean;
}

export interface ImportRow {
  key: string;
  start: string;
  end: string;
  title: string;
  project: string | null;
  minutes: number;
  moved: boolean;
  series: string;
  trimmed_minutes: number;
}

export interface KnownAgent {
  name: string;
  label: string;
  is_live_without_hooks: boolean;
  has_hooks: boolean;
  folders: Array<string>;
}

export interface Lane {
  project: string;
  person: string;
  active_minutes: number;
  block_minutes: number;
  blocks: Array<DrawnBlock>;
  running_minutes: number;
  attended_minutes: number;
  acts: Array<[string, string]>;
  unattended: Array<[string, string]>;
  running: Array<[string, string]>;
  attended: Array<[string, string]>;
  ignored: Array<[string, string]>;
  added: Array<AddedTime>;
  focus_minutes: number;
  focus: Array<[string, string]>;
  editor: Array<[string, string]>;
  agent_minutes: number;
}

export interface LeftOut {
  unattended_minutes: number;
  estimated_minutes: number;
}

export interface LeftOutRow {
  title: string;
  start: string | null;
  cause: string;
  reason: string;
  key: string | null;
}

export interface Limit {
  agent: string;
  person: string;
  window_minutes: number;
  used_percent: number;
  resets_at: string;
  seen_at: string;
}

export interface LimitList {
  limits: Array<Limit>;
}

export interface LiveSession {
  sessionId: string;
  clientCount: number;
  hasActivePrompt: boolean;
  isWaitingForPermission: boolean;
  isWaitingForUserQuestion: boolean;
  updatedAt?: string | null;
  hasTurnError?: boolean;
  person?: string;
}

export interface LiveState {
  v: number;
  catalogVersion: CatalogVersion;
  sessions: Array<LiveSession>;
}

export interface MachineInfo {
  name: string;
  last_sync_at: string;
}

export interface MovedAway {
  project: string;
  minutes: number;
}

export interface NewCorrection {
  kind: "add" | "move" | "ignore" | "note";
  person?: string | null;
  session_id?: string | null;
  project?: string | null;
  to?: string | null;
  start?: string | null;
  end?: string | null;
  client?: string | null;
  date?: string | null;
  note?: string | null;
  tz?: string | null;
  duration?: string | null;
}

export interface NewImport {
  text?: string;
  days?: number | null;
  from?: string | null;
  to?: string | null;
  tz?: string | null;
  person?: string | null;
  project?: string | null;
  email?: string | null;
  date_order?: "dmy" | "mdy" | null;
  choices?: Record<string, string | null>;
  dry_run?: boolean;
  content?: string;
  take_back?: boolean;
}

export interface NewLimit {
  agent: string;
  window_minutes: number;
  used_percent: number;
  resets_at: string;
  seen_at?: string | null;
}

export interface NewLimits {
  limits: Array<NewLimit>;
  person?: string | null;
}

export interface NewLiveSession {
  cwd: string;
  sessionId?: string | null;
  sessionScope?: "single" | "thread" | null;
  sourceType?: string | null;
  sourceId?: string | null;
  parentSessionId?: string | null;
  agent?: string;
  machine?: string | null;
  person?: string | null;
}

export interface NewSession {
  cwd: string;
  id?: string | null;
  agent?: string;
  machine?: string | null;
  person?: string | null;
  project?: string | null;
  branch?: string | null;
  title?: string | null;
  created_at?: string | null;
  parent_session_id?: string | null;
  source_type?: string | null;
  source_id?: string | null;
}

export interface NewStatement {
  client: string;
  from: string;
  to: string;
  tz?: string | null;
  sender?: string | null;
  sender_address?: string | null;
  extras?: Array<Extra>;
  write_down?: boolean;
  tokens?: TokenTerms | null;
  strict?: boolean;
  accept?: Array<string>;
  version?: string | null;
}

export interface NewToken {
  person: string;
  role?: "member" | "admin" | "calendar" | "editor";
}

export interface Notification {
  sessionId: string;
  kind: "permission" | "question" | "finished" | "failed" | "stopped";
  at: string;
  headline: string;
  agent: string;
  machine: string;
  workspaceCwd: string;
  project: string;
  title?: string | null;
}

export interface Notifications {
  notifications: Array<Notification>;
  now: string;
}

export interface OneGroup {
  group: Group;
}

export interface Organization {
  sessionId: string;
  isPinned: boolean;
  groupId: string | null;
  color: string | null;
  updatedAt: string;
  pinnedAt?: string | null;
}

export interface OrganizationChange {
  isPinned?: boolean | null;
  groupId?: string | null;
  color?: string | null;
}

export interface Part {
  session_id: string;
  agent: string;
  branches: Array<string>;
  estimated: boolean;
  minutes: number;
  stretches: Array<[string, string]>;
  ignored_minutes: number;
  title: string | null;
}

export interface PersonInfo {
  name: string;
  machines: Array<MachineInfo>;
  last_sync_at: string | null;
  has_work: boolean;
}

export interface PersonList {
  people: Array<PersonInfo>;
}

export interface PersonName {
  name: string;
}

export interface PersonTotals {
  person: string;
  totals: Sum;
}

export interface ProjectBlock {
  start: string;
  end: string;
  active_minutes: number;
  session_ids: Array<string>;
  agents: Array<string>;
  machines: Array<string>;
  branches: Array<string>;
  project: string;
  person: string;
  added_by?: number | null;
  note?: string | null;
  focus_minutes?: number;
}

export interface ProjectInfo {
  name: string;
  roots: Array<string>;
  client: string | null;
  minutes: number;
  ignored_minutes: number;
  added_minutes: number;
  problem: string | null;
  editor_minutes: number;
  focus_minutes: number;
  agent_minutes: number;
}

export interface ProjectList {
  projects: Array<ProjectInfo>;
}

export interface ProjectPurge {
  project: string;
  person?: string | null;
}

export interface Projects {
  projects: Array<string>;
}

export interface PromptReport {
  state: "queued" | "running" | "completed" | "error" | "cancelled";
  deadlineMs?: number | null;
}

export interface PromptResult {
  state: "queued" | "running" | "completed" | "error" | "cancelled";
  published: boolean;
  updatedAt?: string | null;
}

export interface Purged {
  deleted: number;
}

export interface Rate {
  rate: string;
  from?: string | null;
  person?: string | null;
}

export interface Renaming {
  displayName: string;
}

export interface Row {
  date: string;
  client: string;
  person: string;
  active_minutes: number;
  block_minutes: number;
  minutes: number;
  billed_minutes: number;
  amount?: string | null;
  currency?: string | null;
  projects?: Array<string> | null;
  description?: string | null;
  added_minutes?: number | null;
  shared_with?: Array<SharedWith> | null;
  statement?: number | null;
  rate?: string | null;
  explanation?: Explanation | null;
  tickets?: Array<TicketTime> | null;
}

export interface RowSession {
  session_id: string;
  title: string | null;
  project: string;
  minutes: number;
  moved?: boolean;
}

export interface Session {
  id: string;
  cwd: string;
  agent: string;
  machine: string;
  person: string;
  project: string;
  branch: string | null;
  title: string | null;
  parent_session_id: string | null;
  source_type: string | null;
  source_id: string | null;
  created_at: string;
  last_heartbeat_at: string;
  last_activity_at: string | null;
  updated_at: string;
  ended_at: string | null;
  status: "active" | "ended" | "abandoned";
  active_minutes: number;
}

export interface SessionChange {
  title?: string | null;
  branch?: string | null;
}

export interface SessionDay {
  date: string;
  activeMinutes: number;
  runningMinutes: number;
  projects: Array<string>;
  branches: Array<string>;
}

export interface SessionDetails {
  session: CatalogRow;
  branches: Array<string>;
  days: Array<SessionDay>;
  swept?: boolean;
}

export interface SessionIds {
  sessionIds: Array<string>;
}

export interface SessionPurge {
  session_ids: Array<string>;
}

export interface Setup {
  timezone: string;
  today: string;
  now: number;
  retention_days: number;
  gap_minutes: number;
  attention_minutes: number;
  can_write: boolean;
  role: "member" | "admin" | "calendar" | "editor" | "reader";
  has_token: boolean;
  calendar: string | null;
  agents: Array<KnownAgent>;
  command: string;
  settings_file: string;
  person: string;
  reads_transcripts: boolean;
  has_found_transcripts: boolean;
  has_clients: boolean;
  has_work: boolean;
  people: Array<string>;
}

export interface SharedWith {
  client: string;
  minutes: number;
}

export interface Statement {
  id: number;
  number: number;
  status: "preview" | "closed" | "void";
  client: string;
  from: string;
  to: string;
  timezone: string;
  supplements: number | null;
  closed_at: string;
  voided_at: string | null;
  basis: "active" | "blocks" | "attended" | "focus";
  round_to: number;
  currency: string | null;
  totals: Sum;
  sender: string;
  changed_days: number | null;
  late_minutes: number | null;
  sender_address: string;
  extras: Array<Extra>;
  amounts_due: Record<string, string>;
  rows: Array<Row>;
  people: Array<PersonTotals>;
  changes: Array<Change>;
  checks: Array<Check>;
  notices: Array<string>;
  version: string | null;
  copy: string | null;
}

export interface StatementList {
  statements: Array<StatementSummary>;
}

export interface StatementSummary {
  id: number;
  number: number;
  status: "preview" | "closed" | "void";
  client: string;
  from: string;
  to: string;
  timezone: string;
  supplements: number | null;
  closed_at: string;
  voided_at: string | null;
  basis: "active" | "blocks" | "attended" | "focus";
  round_to: number;
  currency: string | null;
  totals: Sum;
  sender: string;
  changed_days: number | null;
  late_minutes: number | null;
  sender_address: string;
  extras: Array<Extra>;
  amounts_due: Record<string, string>;
}

export interface Status {
  sessionId: string;
  clientCount: number;
  hasActivePrompt: boolean;
  isWaitingForPermission: boolean;
  isWaitingForUserQuestion: boolean;
  updatedAt?: string | null;
  person?: string;
  hasTurnError: boolean;
  workspaceCwd: string;
  createdAt: string;
  pendingInteractionCount: number;
  turnError?: TurnError | null;
}

export interface Sum {
  active_minutes: number;
  block_minutes: number;
  minutes: number;
  billed_minutes: number;
  amounts: Record<string, string>;
}

export interface Summary {
  parts: Array<SummaryPart>;
  markdown: string;
  notice?: string | null;
  html?: string;
  focus_minutes?: number;
}

export interface SummaryPart {
  from: string;
  to: string;
  projects: Array<SummaryProject>;
}

export interface SummaryProject {
  project: string;
  person: string;
  focus_minutes: number;
  agent_minutes: number;
  tickets: Array<SummaryTicket>;
}

export interface SummaryTicket {
  ticket: string | null;
  focus_minutes: number;
  titles: Array<string>;
}

export interface Supplement {
  extras?: Array<Extra>;
  write_down?: boolean;
  tokens?: TokenTerms | null;
  strict?: boolean;
  accept?: Array<string>;
  version?: string | null;
}

export interface Sweep {
  deleted: number;
  cutoff: string | null;
  dry_run: boolean;
  held_by: Array<string>;
  held_from: string | null;
}

export interface TicketTime {
  ticket: string | null;
  minutes: number;
  billed_minutes: number;
  amount?: string | null;
  cost_usd?: string | null;
  cost_is_short?: boolean;
}

export interface Timeline {
  frames: Array<Frame>;
  lanes: Array<Lane>;
  days: Array<Day>;
  totals: Totals;
  notice: string | null;
  swept: Array<Entry>;
}

export interface Timesheet {
  rows: Array<Row>;
  totals: Sum;
  clients: Array<Account>;
  left_out: LeftOut;
  notices: Array<string>;
  unassigned_minutes: number;
  paying_totals: Sum | null;
  checks: Array<Check>;
  has_ties: boolean;
}

export interface TokenInfo {
  id: number;
  person: string;
  role: "member" | "admin" | "calendar" | "editor";
  created_at: string;
  revoked_at: string | null;
}

export interface TokenList {
  tokens: Array<TokenInfo>;
}

export interface TokenTerms {
  markup?: string;
  exchange_rate?: string | null;
}

export interface Totals {
  active_minutes: number;
  block_minutes: number;
  agent_minutes: number;
  estimated_minutes: number;
  running_minutes: number;
  attended_minutes: number;
  focus_minutes: number;
}

export interface TotalsReport {
  totals: Totals;
  notice?: string | null;
}

export interface TurnError {
  message: string;
  code: string;
}

export interface UndoneImport {
  id: number;
  undone: number;
  restored: number;
}

export interface UsageAndTime {
  requests: number;
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  cost_usd: string;
  unpriced_requests: number;
  underpriced_requests: number;
  focus_minutes: number | null;
  agent_minutes: number | null;
}

export interface UsageReport {
  rows: Array<UsageRow>;
  totals: UsageAndTime;
  notices: Array<string>;
}

export interface UsageRow {
  requests: number;
  input_tokens: number;
  cache_read_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  cost_usd: string;
  unpriced_requests: number;
  underpriced_requests?: number;
  focus_minutes?: number | null;
  agent_minutes?: number | null;
  key: string;
  title?: string | null;
  agent?: string | null;
  project?: string | null;
  date?: string | null;
  person?: string | null;
  client?: string | null;
}

export interface WaitResult {
  changed: boolean;
  cursor: string;
  session: CatalogRow;
}

export interface Waiting {
  permission?: boolean | null;
  question?: boolean | null;
}

export interface WorkDay {
  totals: Day;
  span: [number, number];
  entries: Array<WorkEntry>;
  blocks: Array<[number, number]>;
  running: Array<[number, number]>;
  worked: Array<[number, number]>;
  own: Array<[number, number]>;
}

export interface WorkEntry {
  work_date: string;
  project: string;
  person: string;
  total_sessions: number;
  active_minutes: number;
  block_minutes: number;
  agent_minutes: number;
  estimated_minutes: number;
  blocks: Array<Block>;
  running_minutes: number;
  attended_minutes: number;
  focus_minutes: number;
  swept?: boolean;
  has_agents_work: boolean;
  in_editor: Array<[string, string]>;
  added: Array<AddedTime>;
}

export interface WorkReport {
  first: string;
  last: string;
  timezone: string;
  gap: number;
  days: Array<WorkDay>;
  totals: Totals;
  notice: string | null;
  caller: string | null;
}
