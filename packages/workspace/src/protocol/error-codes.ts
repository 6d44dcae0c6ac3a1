/** The codes that Downcity and its own plugins throw. Other plugins may have more. */
export type ErrorCode =
  /** The Agent was used after `dispose()`. Make a new one. */
  | "AGENT_DISPOSED"
  /** The server offers no Agent with that id, or the Group has no such member. Use one that the message lists. */
  | "AGENT_NOT_FOUND"
  /** A plugin asked a question, and nobody can be asked. Give an `on_question`, or make the call in a session. */
  | "ANSWER_REQUIRED"
  /** The approval already has the opposite answer. Prompt again for a new call. */
  | "APPROVAL_ANSWERED"
  /** The call was not approved, or `on_approval` threw. Approve it next time, if it should run. */
  | "APPROVAL_DENIED"
  /** No call waits for that approval. See `session.approvals()`. */
  | "APPROVAL_NOT_FOUND"
  /**
   * The session was closed while its turn waited for an approval or an answer. The turn is still open. Open the session
   * and answer.
   */
  | "APPROVAL_PENDING"
  /**
   * A call needs approval, and nobody can be asked. Give an `on_approval`, pass `--yes`, or make the call in a session.
   */
  | "APPROVAL_REQUIRED"
  /** A text tool was given a binary file, or `edit` a UTF-16 one. Inspect or convert it with a command. */
  | "BINARY_FILE"
  /** A request's body is over `max_body_bytes`. Send less, or raise the limit. */
  | "BODY_TOO_LARGE"
  /**
   * The MCP client, or Ctrl-C in the CLI, cancelled the call. It is the reason of the call's `signal`. Nothing. Check
   * whether the call had an effect before repeating it.
   */
  | "CALL_CANCELLED"
  /** The turn ended before this call started. Ask again if it is still wanted. */
  | "CALL_NOT_RUN"
  /**
   * Tools called each other 32 deep, children were nested 8 deep, or `generate` led to itself. Look for the loop that
   * the message names.
   */
  | "CALL_TOO_DEEP"
  /** Several steps of closing failed. All were tried. See each in `cause.errors`. */
  | "CLEANUP_FAILED"
  /** Two plugins have a command of one name. Rename one of the plugins. */
  | "COMMAND_NAME_COLLISION"
  /** No plugin has that command. Use one that the message lists. */
  | "COMMAND_NOT_FOUND"
  /** One folder holds two config files. Keep one. */
  | "CONFIG_AMBIGUOUS"
  /** `downcity init` found a config in this folder. Edit it, or remove it first. */
  | "CONFIG_EXISTS"
  /**
   * The config cannot be parsed, a key or value is wrong, or a module that it names failed to load. Correct the key
   * that the message names.
   */
  | "CONFIG_INVALID"
  /** `load_host` found no `downcity.config.*` in the folder or above it. Run `downcity init`, or go to the project. */
  | "CONFIG_NOT_FOUND"
  /**
   * The config, or code that it loads, is new or has changed since it was trusted. Under `DOWNCITY_TRUST=1`, it changed
   * while an agent could write it. Read it, then run `downcity trust`. In CI, set `DOWNCITY_TRUST=1`.
   */
  | "CONFIG_UNTRUSTED"
  /**
   * The remote client got no answer within `reconnect_ms`. A turn may still be running. Check that the server runs,
   * then open the session again.
   */
  | "CONNECTION_FAILED"
  /**
   * An isolated plugin used `next`, a model or its context after the hook had ended or the Workspace was left. Await
   * the work before the action or hook returns.
   */
  | "CONTEXT_ENDED"
  /**
   * The request is too long even with the history summarised. The next turn is not affected. Send less at once, or use
   * a shorter instruction or fewer tools.
   */
  | "CONTEXT_OVERFLOW"
  /** The Workspace has no file system. Use `context.storage`. */
  | "DATA_PATH_UNAVAILABLE"
  /**
   * A Group's dispatch model is a text model, or is not one of the server's. Edit the Group, and choose a decision
   * model.
   */
  | "DECISION_MODEL_REQUIRED"
  /** The abort reason of a decision whose session was stopped or closed. Nothing. */
  | "DISPATCH_CANCELLED"
  /** A Group's decision model or strategy threw. Fix the cause that the message gives, and prompt again. */
  | "DISPATCH_FAILED"
  /** The abort reason of a decision that new input made stale. Nothing: the Group decides again. */
  | "DISPATCH_SUPERSEDED"
  /** A decision took longer than `decision_timeout_ms`. Prompt again, or raise the limit. */
  | "DISPATCH_TIMEOUT"
  /** The text model proposed no team of the server's Agents. Try again, or choose the members yourself. */
  | "DRAFT_FAILED"
  /** `old_text` occurs more than once. Nothing was written. Add lines around it, or set `replace_all`. */
  | "EDIT_AMBIGUOUS"
  /**
   * The file is not UTF-8, and the change would lose letters, mix encodings or split a character. Convert the file to
   * UTF-8.
   */
  | "EDIT_ENCODING"
  /**
   * `old_text` is empty or is not in the file. Nothing was written. Copy the text exactly; the message shows the
   * nearest.
   */
  | "EDIT_NO_MATCH"
  /** The model's reply had no text and no call, on every try. Prompt again, or try another model. */
  | "EMPTY_REPLY"
  /** The call's signal aborted. Nothing, if you meant it. */
  | "FEDERATION_ABORTED"
  /** The Federation's answer is not JSON, has no `answers`, or is over `max_response_bytes`. Check `federation_url`. */
  | "FEDERATION_BAD_RESPONSE"
  /** The Federation answered with another failing status, or a redirect. Try again later, or check `federation_url`. */
  | "FEDERATION_FAILED"
  /** The Federation answered 400 or 422. Check the model's name and the request. */
  | "FEDERATION_REJECTED"
  /** The Federation did not answer within `timeout_ms`. Try again, or raise the limit. */
  | "FEDERATION_TIMEOUT"
  /** An Embassy with no `user_token` was called. Give it one. */
  | "FEDERATION_TOKEN_MISSING"
  /** The Federation answered 401 or 403. Check that the token is right and has not expired. */
  | "FEDERATION_UNAUTHORIZED"
  /** The connection to the Federation failed. Check `federation_url` and the network. */
  | "FEDERATION_UNREACHABLE"
  /**
   * An isolated plugin's `fetch` could not connect, or passed a limit on time, size or redirects. The plugin sees a
   * `TypeError` with this as its `cause`. Check the URL, or raise the limit that the message names.
   */
  | "FETCH_FAILED"
  /** Another process kept the file locked for `lock_timeout_ms`. Try again when it has finished. */
  | "FILE_BUSY"
  /** The file system refused an operation on a project file. Fix the cause that the message gives. */
  | "FILE_ERROR"
  /** The file has other hard links, which a change would part it from. Give this name its own copy first. */
  | "FILE_HARD_LINKED"
  /** Nothing is at the path. Check the path, or create the file with `write`. */
  | "FILE_NOT_FOUND"
  /** The model would overwrite a file that it has not read, or that has changed since. Read it, and then write it. */
  | "FILE_NOT_READ"
  /**
   * A file is over `max_file_bytes`, or an image over `max_image_bytes`. Stream it with a command, or raise the limit.
   */
  | "FILE_TOO_LARGE"
  /**
   * A request's `Host` is not one of the server's names. If the name is yours, add it with `--allow-host` or `hosts`.
   */
  | "FOREIGN_HOST"
  /** A page of another site sent the request. If the page is yours, add it with `--allow-origin` or `origins`. */
  | "FOREIGN_ORIGIN"
  /** A newer version stored this. Upgrade Downcity. */
  | "FORMAT_TOO_NEW"
  /**
   * `max_pending_messages` messages already wait for a round. Wait for `idle()`, stop the session, or raise the limit.
   */
  | "GROUP_BUSY"
  /** A saved Group was changed after the `revision` that an update names. Read it again, and repeat the edit. */
  | "GROUP_CONFLICT"
  /** The Group was used after `dispose()`. Make a new one; with the same `id` and `storage` it reopens the sessions. */
  | "GROUP_DISPOSED"
  /** A Group with that id has been saved already, or storage holds the chats of one. Edit it, or use another id. */
  | "GROUP_EXISTS"
  /** The server has no Group with that id. List the Groups to see the ids. */
  | "GROUP_NOT_FOUND"
  /** The Group comes from the host's config or code. Make the change there. */
  | "GROUP_READ_ONLY"
  /**
   * `HOME` is not set, and the system has no entry for the user, as in some containers. Set `HOME` to a folder that the
   * user can write, outside the project.
   */
  | "HOME_UNKNOWN"
  /** Something other than a Downcity server answered. Check the address, and any proxy in between. */
  | "HTTP_FAILED"
  /**
   * The Docker engine lacks the image and could not pull it. Check the name and the network, or `docker pull` it once.
   */
  | "IMAGE_PULL_FAILED"
  /** An answer does not fit the question's choices or schema. The question still waits. Answer again. */
  | "INVALID_ANSWER"
  /** A command's argument or piped input is wrong. See the message and `downcity <command> --help`. */
  | "INVALID_ARGUMENT"
  /**
   * A decision lacks an answer or a valid probability, is not JSON, or names an Agent that is no member. Prompt again;
   * fix the model or strategy if it persists.
   */
  | "INVALID_DECISION"
  /** A value in a `.env` file is in an encoding other than UTF-8 or UTF-16. Save the file as UTF-8. */
  | "INVALID_ENV_FILE"
  /** A storage key is not a list of non-empty strings. Pass a key such as `["notes", "today.jsonl"]`. */
  | "INVALID_KEY"
  /**
   * An option or argument is unknown, or has a wrong value. The message gives its name, what was expected and what
   * came.
   */
  | "INVALID_OPTION"
  /** The model gave no valid structured answer in four tries. Use a simpler schema or another model. */
  | "INVALID_OUTPUT"
  /** A path is not text, holds a NUL or is over 4,096 characters. Correct the path. */
  | "INVALID_PATH"
  /** A search's regular expression or glob is invalid or too large. Correct it, or set `literal`. */
  | "INVALID_PATTERN"
  /** A plugin has an illegal name, or an unknown or wrong field. Fix what the message names. */
  | "INVALID_PLUGIN"
  /** A plugin's options fail its schema. Fix the option named. */
  | "INVALID_PLUGIN_OPTIONS"
  /**
   * A storage record is not a string, or holds a line feed, NUL or lone surrogate. Encode each record with
   * `JSON.stringify`.
   */
  | "INVALID_RECORD"
  /**
   * A request's body is not JSON in UTF-8, is nested too deep or has too many values. Send plain JSON, and less at
   * once.
   */
  | "INVALID_REQUEST"
  /** A job's time, zone, pattern or action is wrong. Fix what the message names. */
  | "INVALID_SCHEDULE"
  /**
   * A schema is not an object's, cannot give its JSON Schema, or is a JSON Schema that cannot be used. Use `z.object()`
   * of zod 4.2 or newer, or correct what the message names.
   */
  | "INVALID_SCHEMA"
  /**
   * A SKILL.md has no front matter, invalid YAML, no description or too long a name. Correct what the message names.
   * Other skills still load.
   */
  | "INVALID_SKILL"
  /** A tool has an unknown field, or no `execute` function where it needs one. Follow the message. */
  | "INVALID_TOOL"
  /** A call's input fails the tool's schema. Fix the field named. */
  | "INVALID_TOOL_INPUT"
  /** A tool's final name is outside `[A-Za-z0-9_-]{1,64}`. Rename it. */
  | "INVALID_TOOL_NAME"
  /**
   * The tool ran, but its result holds a cycle or a BigInt, or its `for_model` threw. Return JSON, or fix `for_model`.
   */
  | "INVALID_TOOL_OUTPUT"
  /**
   * An isolated plugin returned or asked for something of the wrong shape. Correct the plugin where the message says.
   */
  | "ISOLATE_BAD_MESSAGE"
  /**
   * An isolate's process died, or the isolate broke the rules of its channel. Try again; the next use starts a new one.
   */
  | "ISOLATE_CRASHED"
  /** An isolate passed `memory_mb`. Handle less at once, or raise the limit. */
  | "ISOLATE_OUT_OF_MEMORY"
  /**
   * An isolate was closed while a call was under way. Let calls finish before leaving the Workspace or disposing the
   * Agent.
   */
  | "ISOLATE_STOPPED"
  /**
   * An isolated plugin or a script passed `busy_ms` or `timeout_ms`, and its isolate was stopped. Look for an endless
   * loop, or raise the limit. The next call gets a new isolate.
   */
  | "ISOLATE_TIMEOUT"
  /**
   * JSON from outside is nested too deep or has too many values. The message gives the limit. Send something flatter,
   * or less at once.
   */
  | "JSON_TOO_COMPLEX"
  /** A writer's lease on a log has ended, so it can write no more. Open the session or log again. */
  | "LEASE_LOST"
  /**
   * The turn reached its limit of steps, tokens or time, or the model kept repeating a failing call. Prompt again to go
   * on.
   */
  | "LIMIT_REACHED"
  /** `downcity serve` cannot listen on that address and port. Choose another `--port` or `--host`. */
  | "LISTEN_FAILED"
  /**
   * An MCP server did not start, could not be reached, or ended during a call, which may have run. Read the server's
   * last words in the message and check its options. The next call connects again.
   */
  | "MCP_SERVER_FAILED"
  /**
   * The sign-in to an MCP server could not begin, was refused, or had expired. Type `/mcp login <server>` again. If the
   * server takes no registrations, give it `oauth.client_id`.
   */
  | "MCP_SIGN_IN_FAILED"
  /** An MCP server wants a sign-in, or more scope than the last one gave. Type `/mcp login <server>`. */
  | "MCP_SIGN_IN_REQUIRED"
  /**
   * An MCP server answered a call, or a request for a resource or prompt, with an error. The message is the server's
   * own.
   */
  | "MCP_TOOL_FAILED"
  /**
   * A note is over `max_note_length`, or there are `max_notes` already. Shorten the note, forget some, or raise the
   * option.
   */
  | "MEMORY_LIMIT"
  /** The session has no message with that id, or an edit has replaced it. See `session.messages()`. */
  | "MESSAGE_NOT_FOUND"
  /**
   * An ACP or MCP client sent a message over the limit, which ended the connection. Send less, or raise
   * `--max-message-bytes` (`max_message_bytes` of `serve_acp`).
   */
  | "MESSAGE_TOO_LARGE"
  /** The provider failed. Read its message; its own error is `cause`. For a user of a server, the log has its words instead. */
  | "MODEL_ERROR"
  /** The model's stream ended early, on every try. Try again. */
  | "MODEL_INTERRUPTED"
  /** The Agent has no model. Give it one, or call `session.set({ model })`. */
  | "MODEL_MISSING"
  /** The Agent or the server has no model of that name. Use one that the message lists, or add it to `models`. */
  | "MODEL_NOT_FOUND"
  /** The model refused to answer. Ask another way. */
  | "MODEL_REFUSED"
  /** The model sent nothing for too long, on every try. Try again, or raise `stream_timeout_ms`. */
  | "MODEL_TIMEOUT"
  /**
   * A bundled program needs a native module, or a package that reads its own folder, and none is installed above the
   * bundle. Install the tarball that the message names beside the bundle.
   */
  | "MODULE_NOT_BUNDLED"
  /**
   * A file, package or model provider that the config names is missing. Correct the name, or install it as the message
   * says.
   */
  | "MODULE_NOT_FOUND"
  /** No note has that id. Search for the note to get its id. */
  | "NOTE_NOT_FOUND"
  /** The path names a folder, pipe, socket or device. Name a regular file. */
  | "NOT_A_FILE"
  /** A file stands where the path needs a folder. Check the path. */
  | "NOT_A_FOLDER"
  /**
   * An isolated plugin, or a call that it caused, used something that it was not allowed, or it declares a grant or has
   * a hook that was not allowed. If you trust the plugin, add the grant that the message names to `isolate.allow`.
   */
  | "NOT_GRANTED"
  /** The config has no agent or group with that id. Use an id that the message lists. */
  | "NOT_IN_CONFIG"
  /**
   * There is no config or repository, and the working folder is no place for an agent, such as your home folder. Go to
   * a project's folder.
   */
  | "NO_PROJECT"
  /** `read` was asked for a line or column past the end. Use a smaller `offset` or `column`. */
  | "OFFSET_PAST_END"
  /**
   * A crash or a stop cut the call off, or a server cannot tell what became of a command. It is not run again. Check
   * whether it took effect.
   */
  | "OUTCOME_UNKNOWN"
  /**
   * The `downcity` command could not write to stdout, as on a full disk. What it wrote is incomplete. Fix the cause
   * that the message gives. The work itself may have been done.
   */
  | "OUTPUT_FAILED"
  /** The reply reached the model's output limit. Raise `max_output_tokens`, or prompt it to go on. */
  | "OUTPUT_TRUNCATED"
  /**
   * A path leaves the skill's folder, or goes through a link inside it. Give a relative path, and copy linked files
   * into the skill.
   */
  | "PATH_OUTSIDE_SKILL"
  /**
   * A path leads outside the root, into private storage or to a `.env` that holds a secret. Use a path inside the
   * project; for a linked `.env`, name its target in `env_file`.
   */
  | "PATH_OUTSIDE_WORKSPACE"
  /**
   * A change would touch something that git or the host runs outside the sandbox, or the root itself. Make the change
   * yourself, outside the agent.
   */
  | "PATH_READ_ONLY"
  /** The plugin was built for another major version of the plugin API. Upgrade the older of the two. */
  | "PLUGIN_API_MISMATCH"
  /** A step still uses the plugin's earlier version. Try again when that step has ended. */
  | "PLUGIN_BUSY"
  /**
   * `check_plugin` found that the plugin does not leave cleanly. End what it started in `leave_workspace` or `stop`.
   */
  | "PLUGIN_CHECK_FAILED"
  /** A plugin's hook threw. See the plugin and hook named, and `cause`. */
  | "PLUGIN_FAILED"
  /**
   * A plugin to be isolated imports a file that is neither its own nor an installed package's. Give the plugin a folder
   * of its own that holds all its files.
   */
  | "PLUGIN_IMPORT_REFUSED"
  /**
   * `downcity plugins add` could not fetch, pack or install its source. Nothing was added. See the message from git or
   * npm.
   */
  | "PLUGIN_INSTALL_FAILED"
  /** A plugin `requires` another that the Agent lacks, or is about to lose. Add that plugin, or remove both. */
  | "PLUGIN_MISSING"
  /** Two plugins have one name. Remove one, or rename it with `as` or `rename_plugin`. */
  | "PLUGIN_NAME_COLLISION"
  /**
   * A plugin to be isolated imports a Node module. Use the plugin's context in its place, or run the plugin without
   * `isolate`.
   */
  | "PLUGIN_NEEDS_NODE"
  /** No plugin has that name. See `agent.plugins.list()`. */
  | "PLUGIN_NOT_FOUND"
  /**
   * A plugin was stuck in its set-up, its tear-down or an `update` of its storage. Fix what it waits for. For the first
   * two, you can also raise `plugin_timeout_ms`.
   */
  | "PLUGIN_TIMEOUT"
  /**
   * A port of `shell_session` is taken on the host, or may not be opened. The command did not run. Use another port.
   */
  | "PORT_IN_USE"
  /**
   * A turn has `limits.cost_usd`, and the model has no known prices. Give the Agent `prices` for it, or limit `tokens`.
   */
  | "PRICES_UNKNOWN"
  /**
   * A prompt's `id` was used before with another `query`. Nothing was stored. Give each different prompt its own `id`.
   */
  | "PROMPT_CONFLICT"
  /** A plugin's `before_prompt` hook rejected the prompt. Nothing was stored. See the reason in the message. */
  | "PROMPT_REJECTED"
  /** The prompt is over `max_prompt_bytes`. Put the content in a project file. */
  | "PROMPT_TOO_LARGE"
  /** The question already has another answer. Nothing. The first answer stands. */
  | "QUESTION_ANSWERED"
  /** The user would not answer, or `on_question` failed. Catch it in the plugin, if it can go on without an answer. */
  | "QUESTION_DECLINED"
  /** Nothing waits for an answer to that question. See `session.questions()`. */
  | "QUESTION_NOT_FOUND"
  /** The model streamed more than `max_reply_bytes` for one reply. Prompt again, or raise the limit. */
  | "REPLY_TOO_LARGE"
  /** The server has no such method and path. See `/v1/openapi.json`. */
  | "ROUTE_NOT_FOUND"
  /**
   * The sandbox was built for another version of the sandbox API. Install matching versions of it and
   * `@downcity/workspace`.
   */
  | "SANDBOX_INCOMPATIBLE"
  /**
   * The sandbox ended under a running command, which may have partly run. Check what it did and run it again; the next
   * command gets a new sandbox.
   */
  | "SANDBOX_LOST"
  /** A command was ended because the host replaced a protected file, or a new one appeared. Run it again. */
  | "SANDBOX_RESTARTED"
  /**
   * The sandbox cannot start or cannot confine here: bubblewrap or socat is missing, namespaces are denied, no Docker
   * engine answers, or the image has no shell. Nothing ran. Follow the message, or choose another sandbox.
   */
  | "SANDBOX_UNAVAILABLE"
  /** A scripted model ran out of replies. Add a reply. */
  | "SCRIPT_EXHAUSTED"
  /**
   * A script of the code plugin threw, or passed `max_calls` or `max_output_bytes`. Correct the script, or raise the
   * limit. The message says which calls had succeeded.
   */
  | "SCRIPT_FAILED"
  /** Ripgrep could not start, was killed or ran past `search_timeout_ms`. Narrow the search with `path` or a glob. */
  | "SEARCH_FAILED"
  /**
   * The binary output of `downcity exec` holds a secret, and redacting that would damage it. Leave out the file with
   * the secret, or redirect to a file inside the command.
   */
  | "SECRET_IN_OUTPUT"
  /**
   * A call holds the mask of a secret where the mask would be taken for the value. Use the secret's variable in a
   * command, or put the value in yourself.
   */
  | "SECRET_MASKED"
  /** A provider key or an `{ env: NAME }` value is not set. Export it, or add it to the project's `.env`. */
  | "SECRET_MISSING"
  /** The server has `max_streams` open. Try again; the remote client does. */
  | "SERVER_BUSY"
  /** The server is shutting down. Try again, here or on another host; the remote client does. */
  | "SERVER_CLOSED"
  /** The session is archived. Restore it. */
  | "SESSION_ARCHIVED"
  /**
   * A chat was closed while its answer was streamed, or while a request waited for another host. The request may still
   * take effect. Repeat it, and give a prompt the same `id`.
   */
  | "SESSION_CLOSED"
  /** A session has that id already. Use `get`, or another id. */
  | "SESSION_EXISTS"
  /** Another process is writing the session. Wait until its work there has ended, or stop that. */
  | "SESSION_LOCKED"
  /** No session has that id in this Workspace. List the sessions. */
  | "SESSION_NOT_FOUND"
  /** `session_storage` was used in a call outside any session. Make the call in a session, or use `storage`. */
  | "SESSION_REQUIRED"
  /** A command was started or running after its Workspace was left. Enter the Workspace again. */
  | "SHELL_CLOSED"
  /** `max_sessions` long-running commands are running. Stop one, or raise the Shell's `max_sessions`. */
  | "SHELL_SESSION_LIMIT"
  /** No shell session has that id; one that has ended is dropped once its output is read. Use the `list` action. */
  | "SHELL_SESSION_NOT_FOUND"
  /** No skill has that name. `skills_list` shows the skills, and any that are broken. */
  | "SKILL_NOT_FOUND"
  /**
   * In a `retry` event: another host started the step over, with other text. Discard the step's deltas, as for any
   * retry.
   */
  | "STEP_RESTARTED"
  /** Another process has held a lock for too long. End that process, or try again. */
  | "STORAGE_BUSY"
  /** The storage provider was used after `close()`. Close it after the Agents that use it. */
  | "STORAGE_CLOSED"
  /**
   * The target of a move exists, or a log that has a writer was appended to or replaced from outside. Choose another
   * name, or write through the lease.
   */
  | "STORAGE_CONFLICT"
  /** A stored record is damaged. Nothing was changed. Repair the line named, or restore a backup. */
  | "STORAGE_CORRUPT"
  /** The file system or the database refused an operation. Fix the cause that the message gives. */
  | "STORAGE_FAILED"
  /**
   * The disk, a quota or a file size limit refused a write. Nothing of that write was kept. Free some space and try
   * again.
   */
  | "STORAGE_FULL"
  /** The log to move does not exist. Check its key; it may have been moved or removed. */
  | "STORAGE_NOT_FOUND"
  /** A newer release has migrated the database's tables. Upgrade `@downcity/storage-postgres` on this host. */
  | "STORAGE_SCHEMA_TOO_NEW"
  /** The database could not be reached within `outage_ms`. Check that it runs and that the URL is right. */
  | "STORAGE_UNAVAILABLE"
  /** This host does not have that shared connection. Open another with all its streams; `share_streams` does. */
  | "STREAM_NOT_FOUND"
  /**
   * A task was not run, because its last run is under way or waits for approval, or it was cancelled. Wait, answer the
   * approval, or cancel the task.
   */
  | "TASK_BUSY"
  /**
   * There are `max_tasks` tasks already, or a task's run tried to schedule or run a task. Cancel a task, or schedule
   * from an ordinary session.
   */
  | "TASK_LIMIT"
  /** No task has that id. `task_list` shows the tasks. */
  | "TASK_NOT_FOUND"
  /**
   * A plugin's `before_tool` denied the call, or threw. Or a user's call would reach beyond the sandbox. See the reason
   * in the message.
   */
  | "TOOL_DENIED"
  /** The tool threw, or the client gave no result for it. See `cause`. */
  | "TOOL_FAILED"
  /** Tools share a final name. Rename a tool, or a plugin with `as` or `rename_plugin`. */
  | "TOOL_NAME_COLLISION"
  /** No tool has that name. Use one of those listed. */
  | "TOOL_NOT_FOUND"
  /**
   * The call passed its tool's `timeout_ms`. It may have done part of its work. Check, and raise the limit if need be.
   */
  | "TOOL_TIMEOUT"
  /** A user has reached a limit on turns, streams or sessions. Wait, or stop, close or delete one. */
  | "TOO_MANY_REQUESTS"
  /**
   * Several processes died or stopped answering while they ran this turn. No plugin hears of its end, as one may be the
   * cause. Look for a plugin that ends or blocks its process, and prompt again.
   */
  | "TURN_ABANDONED"
  /** The process that ran the turn ended first. Prompt again, or call `session.resume()`. */
  | "TURN_INTERRUPTED"
  /** The session has no turn with that id. Use the id that a prompt returned. */
  | "TURN_NOT_FOUND"
  /** The turn was stopped. Prompt again to go on. */
  | "TURN_STOPPED"
  /**
   * An HTTP request has no token or a wrong one, or `authorize` found no user. Send `Authorization: Bearer <token>`, or
   * sign in.
   */
  | "UNAUTHORIZED"
  /** The session's turn is still changing files. Stop it, or let it finish. */
  | "UNDO_BUSY"
  /** Undo could not read or write its snapshots. Free disk space, or delete the folder that the message names. */
  | "UNDO_UNAVAILABLE"
  /** Something failed that has no code of its own. See `cause`. */
  | "UNEXPECTED_ERROR"
  /**
   * Another writer changed a value of `session_storage` during an `update`. Nothing. `update` tries again by itself.
   */
  | "VALUE_CHANGED"
  /** Another Agent holds this Workspace instance. Use `workspace.sibling()`. */
  | "WORKSPACE_ALREADY_ENTERED"
  /** The Agent holds another instance with this id. Use that one, leave it, or choose another id. */
  | "WORKSPACE_ID_CONFLICT"
  /** The Agent has left the session's Workspace. Open the session again. */
  | "WORKSPACE_LEFT"
  /** The group session belongs to another Workspace or project. Open it with that one, or create another session. */
  | "WORKSPACE_MISMATCH"
  /** The server offers no Workspace with that id, or none for a Group's own session. Use one that the message lists. */
  | "WORKSPACE_NOT_FOUND"
  /**
   * Git could not make the worktree for `--worktree`. See git's message. The project needs a repository with a commit.
   */
  | "WORKTREE_FAILED";
