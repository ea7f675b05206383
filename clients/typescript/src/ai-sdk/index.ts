export { TransomChats, type ChatsOptions } from "./chats.js";
export type { Turn, TurnOptions } from "./turn.js";
