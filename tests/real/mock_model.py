"""A model that follows a script, in the protocols of Anthropic, OpenAI and Google."""
import json
import uuid

ANSWER = "The scripted job is over."
ROUTE = json.dumps({"complexity_reasoning": "", "complexity_score": 1})


def events(*named):
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"
                   for name, data in named)


def anthropic(request, call, text, number):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return events(
        ("message_start", {"message": {"id": f"msg_{number}", "type": "message", "content": [],
                                       "role": "assistant", "model": request["model"],
                                       "usage": usage}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"},
                           "usage": usage}),
        ("message_stop", {}))


def openai(request, call, text, number):
    if not call:
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}",
                "content": [{"type": "output_text", "text": text}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "name": call[0], "input": call[1],
                "call_id": f"call_{number}"}
    else:
        item = {"type": "function_call", "name": call[0], "arguments": json.dumps(call[1]),
                "call_id": f"call_{number}"}
    item = {"id": f"item_{number}", "status": "completed", **item}
    entry = {"output_index": 0, "item": item}
    response = {"response": {"id": f"resp_{number}", "created_at": 0, "model": request["model"],
                             "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}}
    # Codex needs only the whole item, and opencode also its parts.
    parts = [] if "<skills_instructions>" in json.dumps(request) else [
        ("response.output_item.added", entry),
        *[("response.output_text.delta", {"item_id": item["id"], "delta": text})] * (not call)]
    return events(("response.created", response), *parts, ("response.output_item.done", entry),
                  ("response.completed", response))


def candidates(part):
    return json.dumps({"candidates": [
        {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})


def google(request, call, text, number):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    return f"data: {candidates(part)}\n\n"


PROTOCOLS = {"/v1/messages": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}
# Only a conversation has these, and no side job such as naming it. Codex gives those tools too.
CONVERSATION_MARKS = ['"name": "Bash"', "<skills_instructions>", '"name": "run_shell_command"',
                      '"name": "bash"']
RESULT_MARKS = ['"type": "tool_result"', '_call_output"', '"functionResponse"']


def results_in(request):
    return sum(request.count(mark) for mark in RESULT_MARKS)


def is_conversation(request):
    return any(mark in request for mark in CONVERSATION_MARKS)


class Model:
    """Makes the script's tool calls one after the other, and then gives the answer.

    A call may be a function, which makes it from the text of the request.
    """

    def __init__(self, script):
        self.script, self.answer, self.requests = script, ANSWER, []

    def __call__(self, path, headers, body):
        protocol = next((speak for end, speak in PROTOCOLS.items() if path.endswith(end)), None)
        if path.endswith("/hello"):
            return "application/json", b"{}"
        if path.endswith(":generateContent"):  # Gemini asks which model should do the job.
            return "application/json", candidates({"text": ROUTE}).encode()
        if not body or not protocol:
            return None
        request = json.loads(body)
        text = json.dumps(request)
        self.requests.append((str(headers), text))
        done = results_in(text)
        call = self.script[done] if done < len(self.script) else None
        is_due = call and is_conversation(text)
        answer = protocol(request, (call(text) if callable(call) else call) if is_due else None,
                          "A title" if call else self.answer, uuid.uuid4().hex)
        return "text/event-stream", answer.encode()

    def request_after(self, calls):
        """The first one that has the results of so many calls."""
        return next(text for _, text in self.requests
                    if is_conversation(text) and results_in(text) == calls)
