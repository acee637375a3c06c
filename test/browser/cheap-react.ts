// What the examples get for `three-rtgi/react` in a test: the same, with options that SwiftShader can afford. The test
// can set more props through `setProps`, and `seen` lists each instance that the hook has given.
import { createElement, useEffect, useState } from 'react';
import { RTGI as Real, useRTGI } from '../../src/react/index.js';

const seen = [];

export function RTGI(props) {
  const [more, setProps] = useState({});
  const gi = useRTGI();
  useEffect(() => {
    if (gi && !seen.includes(gi)) seen.push(gi);
    Object.assign(globalThis, { gi, seen, setProps });
  }, [gi]);
  return more.isGone ? null : createElement(Real, { ...props, ...JSON.parse(import.meta.env.RTGI_OPTIONS), ...more });
}
