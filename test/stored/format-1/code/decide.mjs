// Every member answers the user, and nobody answers a member.
export default {
  decision: ({ questions }) => ({
    answers: questions.map(({ id, instructions }) => ({
      question_id: id,
      value: instructions.startsWith("Should"),
      probability: 1,
    })),
  }),
};
