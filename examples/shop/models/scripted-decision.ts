export default {
  decision: async () => ({ answers: [] }),
};
