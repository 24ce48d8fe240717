// The process that `up` leaves running. It tells `up` once it has started, or why it could not.
import { messageOf } from '../shared/core/problem.ts';
import { Home } from './control.ts';
import { host, type Host } from './host.ts';

// `up` may have been interrupted meanwhile.
const tell = (error?: string): unknown => process.send!({ error }, () => {});

let running: Host | undefined;
try {
  running = await host(new Home());
  await running.ready;
  tell();
} catch (error) {
  await running?.exit(1);
  tell(messageOf(error));
  setTimeout(() => process.exit(1), 20);
}
