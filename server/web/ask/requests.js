// A first question goes to /v1/answer, and a follow-up to the chat route, with what came before.

import { events } from "../common/api.js";

const FOLLOW_UP_TOKENS = 256;

/** Yields /v1/answer's events either way. `history` holds earlier { question, answer } pairs. */
export function answering({ picture, question, history, model, options }, signal) {
  const zooming = { page: picture.page, include: ["crop"], ...options };
  if (!history.length) {
    const body = { image: picture.source, question, model, stream: true, ...zooming };
    return events("v1/answer", { body, signal });
  }
  const messages = history.flatMap((turn) => [
    { role: "user", content: turn.question },
    { role: "assistant", content: turn.answer || "That is not on the page." },
  ]);
  messages.push({ role: "user", content: question });
  messages[0].content = [
    { type: "image_url", image_url: { url: picture.source } },
    { type: "text", text: messages[0].content },
  ];
  const body = {
    model,
    messages,
    visual_cot: zooming,
    max_tokens: FOLLOW_UP_TOKENS,
    stream: true,
    stream_options: { include_usage: true },
  };
  return asAnswerEvents(events("v1/chat/completions", { body, signal }));
}

async function* asAnswerEvents(chunks) {
  let answer = "";
  let verdict = null;
  for await (const [, { choices, usage, model }] of chunks) {
    const { delta, finish_reason } = choices[0] ?? {};
    verdict = delta?.visual_cot ?? verdict; // the last has the status and the evidence
    for (const step of delta?.visual_cot?.steps ?? []) yield ["step", step];
    for (const warning of delta?.visual_cot?.warnings ?? []) {
      if (warning.code !== "first_page_only") yield ["warning", warning]; // the pager says so
    }
    if (delta?.content) {
      answer += delta.content;
      yield ["token", { text: delta.content }];
    }
    if (finish_reason === "length") {
      yield ["warning", { message: `The answer was cut off at ${FOLLOW_UP_TOKENS} tokens.` }];
    }
    if (usage) yield ["result", { ...verdict, answer: answer.trim(), usage, model }];
  }
}
