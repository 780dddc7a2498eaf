// The page's own types, and its names for the server's answers. `#api` is generated.

import type { CatalogRow, DrawnBlock } from "#api";
import type { Failure } from "./api.js";
import type { Content } from "./dom.js";

export type * from "#api";
export type {
  CatalogRow as Row,
  Check,
  ClientInfo as Client,
  CorrectionPreview as Effects,
  DrawnBlock as Block,
  KnownAgent as Agent,
  Notifications as DueNotifications,
  ProjectInfo as Project,
  Row as SheetRow,
  TokenInfo as Token,
} from "#api";

/** A view is called when the user comes to it, with a signal that aborts when they leave. It returns what draws it. */
export type View = (signal: AbortSignal) => () => Content;
/** A row of usage, or its totals. A row leaves out the counts that are 0. */
export type Spending = Omit<
  import("#api").UsageRow,
  "key" | "title" | "agent" | "project" | "date" | "person" | "client"
>;
export type Query = Record<string, string | number | boolean | null | undefined>;
export type Instant = string | number;
export type Stretch = DrawnBlock["worked"][number];
export type SessionState = NonNullable<CatalogRow["state"]>;

/** What a catalog row and a row of live state have in common. */
export type LiveRow = Pick<
  CatalogRow,
  | "sessionId"
  | "hasActivePrompt"
  | "isWaitingForPermission"
  | "isWaitingForUserQuestion"
  | "updatedAt"
  | "hasTurnError"
> & { person?: string };

/** What a `Resource` and a `Feed` have in common. */
export interface Loadable<T> {
  value: T | undefined;
  failure: Failure | null;
  isCurrent: boolean;
}
