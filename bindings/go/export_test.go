package flatcu

// Reclaim returns once the finalizers of what is unreachable have run.
var Reclaim = reclaim

// ThreadsTaken counts the goroutines in long attempts.
func ThreadsTaken() (forEvents, forWork int) { return len(eventThreads), len(workThreads) }
