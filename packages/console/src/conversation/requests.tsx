import type { Approval, ApprovalAnswer, Question, QuestionAnswer } from "@downcity/agent/client";
import { ApprovalCard } from "./approval.tsx";
import { QuestionCard } from "./question.tsx";

interface RequestsProps {
  approvals: readonly Approval[];
  questions: readonly Question[];
  /** Names who asks: the Agent, or that child session of it. */
  asker(child_id: string | undefined): string;
  session: { respond(answer: ApprovalAnswer): Promise<unknown>; answer(answer: QuestionAnswer): Promise<unknown> };
}

/** A card for everything of one Agent that waits for the user. */
export function Requests({ approvals, questions, asker, session }: RequestsProps) {
  return (
    <>
      {approvals.map((approval) => (
        <ApprovalCard
          key={approval.approval_id}
          approval={approval}
          asker={asker(approval.child_id)}
          respond={(answer) => session.respond(answer)}
        />
      ))}
      {questions.map((question) => (
        <QuestionCard
          key={question.question_id}
          question={question}
          asker={asker(question.child_id)}
          answer={(answer) => session.answer(answer)}
        />
      ))}
    </>
  );
}
