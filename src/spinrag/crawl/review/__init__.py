"""Reviews a recrawl as a whole, once its workers have emptied the queue.

A step may need more responses. It then queues URLs, the workers run again, and the steps restart.

1. `acceptance` decides which pending responses replace stored pages, and which are held back. It
   goes by the `evidence` on each of the `sites`, and `followup_requests` fetches more.
2. `orphans` hides the pages that no link leads to any more.
3. `reporting` tells edits from noise, and publishes the edits in `changes`.
"""
