// The API's reasons for leaving messages out of a window, in plain words.

import { counted } from "../words.js";

/** These make a cut: the window goes on after the messages that they drop. */
const CUTS = {
  budget: "over the token limit",
  message_limit: "over the limit on messages",
  size_limit: "over the largest size of a window",
  provider_limit: "over a limit of the provider’s",
  stride: "would fit, but the stride holds the cut here",
  strategy: "passed over by the strategy",
  compacted: "replaced by the provider’s compaction",
};
const REASONS = {
  ...CUTS,
  start_on: "before the first user message",
  orphan: "a result with no call, or reasoning that nothing follows",
  empty: "nothing left to send",
  not_convertible: "the output format has no place for it",
  thinking_removed: "only thinking, which is left out",
};

export const isCut = ({ reason }) => reason in CUTS;

/** Describes one of a window's `dropped.ranges`. A reason that is new to the page shows by name. */
export const describeRange = ({ messages, reason }) =>
  `${messages === null ? "Messages" : counted(messages, "message")} dropped: ${REASONS[reason] ?? reason}`;
