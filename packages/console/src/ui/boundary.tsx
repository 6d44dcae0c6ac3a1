import { Component, type ReactNode } from "react";
import { error_of } from "../state/errors.ts";
import { Notice } from "./parts.tsx";

/** Keeps one thing that cannot be drawn from blanking the page. */
export class Boundary extends Component<{ children: ReactNode }, { problem?: string }> {
  override state: { problem?: string } = {};

  static getDerivedStateFromError(thrown: unknown) {
    return { problem: error_of(thrown).message };
  }

  override render() {
    const { problem } = this.state;
    return problem === undefined ? this.props.children : <Notice tone="danger">This cannot be shown: {problem}</Notice>;
  }
}
