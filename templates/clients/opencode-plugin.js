/*
 * Hands OpenCode's events to alfred-hooks, and carries out its answers.
 */
import { spawn } from "node:child_process"
import { resolve } from "node:path"
import { fileURLToPath } from "node:url"

/** @type {{program: string, scope: string}} */
const SETUP = {}

/**
 * @typedef {{id: string, parent?: string, kind?: string, turn?: string, card?: string, answer?: string,
 *   ending?: string, settings?: object, isBusy?: boolean, wasSentBack?: boolean}} Session
 * @typedef {{own: Session, fields: object, question?: string, approved?: number}} Call
 * @typedef {{deny?: string, context?: string, message?: string, input?: object}} Answer
 */

const UNDO = `/alfred:undo $ARGUMENTS

alfred-hooks has dealt with this, and its report comes with this message. Do not run the undo yourself. Tell the
user in a sentence or two what was taken back and what still stands. Read the changed files again before you edit them.`

/** @type {import("@opencode-ai/plugin").Plugin} */
export const AlfredHooks = async ({ client, directory }) => {
  const program = resolve(fileURLToPath(import.meta.url), "../../..", SETUP.program)
  /** @type {Map<string, Session>} */
  const sessions = new Map()
  /** @type {Map<string, Call>} */
  const calls = new Map()
  let servers = []
  // OpenCode does not wait for events, so the next hook waits for them in its place.
  let pending = Promise.resolve()

  const session = (id) => sessions.get(id) ?? sessions.set(id, { id }).get(id)
  const top = (own) => (own.parent ? top(session(own.parent)) : own)

  // This never fails, since any exception in a hook denies the call. Without the program, nothing is blocked.
  /** @type {(event: string, own: Session, fields: object) => Promise<Answer>} */
  const send = (event, own, fields) =>
    new Promise((done) => {
      const { id, turn } = top(own)
      const agent = own.parent && { agent_id: own.id, agent_type: own.kind }
      const payload = JSON.stringify({ session_id: id, prompt_id: turn, cwd: directory, ...agent, ...fields })
      const words = [event, "--client", "opencode", "--scope", SETUP.scope]
      const child = spawn(program, words, { cwd: directory, stdio: ["pipe", "pipe", "ignore"] })
      const chunks = []
      child.on("error", () => done("{}"))
      child.on("close", () => done(Buffer.concat(chunks).toString()))
      child.stdout.on("data", (chunk) => chunks.push(chunk))
      child.stdin.on("error", () => {}).end(payload)
    })
      .then(JSON.parse)
      .catch(() => ({}))
      .then((answer) => {
        // OpenCode does not show why a call was refused or the agent sent back.
        const message = answer.deny ?? answer.message ?? answer.systemMessage
        if (message) client.tui?.showToast({ body: { message, variant: "info" } }).catch(() => {})
        return answer
      })

  const call = (tool, id, input) => ({
    tool_name: tool,
    tool_use_id: id,
    tool_input: input,
    mcp_server: servers.find((server) => tool.startsWith(`${server}_`)),
  })

  const end = (event, id, fields) => {
    const { own, approved, ...open } = calls.get(id) ?? {}
    calls.delete(id)
    return own ? send(event, own, { ...open.fields, duration_ms: approved && Date.now() - approved, ...fields }) : {}
  }

  const stop = async (own) => {
    if (!own.isBusy) return
    const fields = { last_assistant_message: own.answer, stop_hook_active: own.wasSentBack === true }
    Object.assign(own, { isBusy: false, answer: undefined })
    const { deny } = await send(own.parent ? "SubagentStop" : own.ending, own, fields)
    own.wasSentBack = Boolean(deny) && !own.parent
    if (own.wasSentBack) {
      const body = { ...own.settings, parts: [{ type: "text", text: deny, synthetic: true }] }
      client.session.promptAsync({ path: { id: own.id }, body }).catch(() => {})
    }
  }

  const events = {
    "session.created": ({ info }) => Object.assign(session(info.id), { parent: info.parentID, kind: info.agent }),
    "session.idle": ({ sessionID }) => stop(session(sessionID)),
    "session.error": ({ sessionID, error }) => {
      if (sessionID) session(sessionID).ending = error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure"
    },
    "session.compacted": async ({ sessionID }) => {
      const own = session(sessionID)
      if (!own.parent) own.card = (await send("SessionStart", own, { source: "compact" })).context ?? own.card
    },
    "permission.asked": ({ id, tool }) => {
      const open = calls.get(tool?.callID)
      if (open) return send("PermissionRequest", Object.assign(open, { question: id }).own, open.fields)
    },
    "permission.replied": ({ requestID, reply }, time) => {
      for (const [id, open] of calls) {
        if (open.question !== requestID) continue
        // A refusal stops the agent, unless the model is heard from again.
        if (reply === "reject" && calls.delete(id)) open.own.ending = "Interrupt"
        else open.approved = time
      }
    },
    "message.part.updated": ({ part }) =>
      part.state?.status === "error" && end("PostToolUseFailure", part.callID, { error: part.state.error }),
  }

  return {
    config: async (config) => {
      const description = "Take back this conversation's last step, its last turn with --turn, or any by its id"
      config.mcp = { alfred: { type: "local", command: [program, "mcp"] }, ...config.mcp }
      config.command = { "alfred:undo": { description, template: UNDO }, ...config.command }
      servers = Object.keys(config.mcp).map((name) => name.replace(/[^\w-]/g, "_"))
      servers.sort((first, second) => second.length - first.length)
    },
    event: async ({ event }) => {
      const [handle, time] = [events[event.type], Date.now()]
      if (handle) pending = pending.then(() => handle(event.properties, time)).catch(() => {})
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await pending
      const own = session(sessionID)
      Object.assign(own, { isBusy: true, ending: "Stop", settings: { agent: message.agent, model: message.model } })
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (own.parent || typed.length === 0) return
      Object.assign(own, { turn: message.id, wasSentBack: false })
      own.card ??= (await send("SessionStart", own, { source: "startup" })).context ?? ""
      const { context, deny } = await send("UserPromptSubmit", own, { prompt: typed.map(({ text }) => text).join("\n") })
      if (deny) throw new Error(deny)
      const id = `${typed[0].id}${SETUP.scope}`
      if (context) parts.push({ type: "text", text: context, synthetic: true, id, sessionID, messageID: message.id })
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const card = sessions.get(sessionID)?.card
      if (card) system.push(card)
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      await pending
      Object.assign(session(sessionID), { answer: text, ending: "Stop" })
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = top(session(sessionID)).id
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      await pending
      const [own, fields] = [session(sessionID), call(tool, callID, args)]
      const { deny, input } = await send("PreToolUse", own, fields)
      if (deny) throw new Error(deny)
      Object.assign(args ?? {}, input)
      calls.set(callID, { own, fields })
    },
    "tool.execute.after": async ({ callID }, result) => {
      await pending
      const output = result?.output ?? result?.content?.map(({ text }) => text).join("\n")
      const { context, deny } = await end("PostToolUse", callID, { tool_response: output, exit_code: result?.metadata?.exit })
      const text = [deny, context].filter(Boolean).join("\n\n")
      if (text && result?.content) result.content.push({ type: "text", text })
      else if (text && result) result.output += `\n\n${text}`
    },
    dispose: async () => {
      await pending
      for (const [id, { approved }] of calls) if (approved) await end("PostToolUseFailure", id, { error: "Cut off" })
      for (const own of sessions.values()) {
        if (own.card !== undefined) await send("SessionEnd", own, { reason: "other" })
      }
    },
  }
}
