/* Waits on the host that leave every capture whole, and after which kernels' text has been printed. These need
   fcu_order_lock, and let go of it meanwhile. */
#ifndef FCU_STREAM_WAIT_H
#define FCU_STREAM_WAIT_H

#include "image/input.h"
#include "stream/registry.h"

/* For all that a pinned stream has, bare work included. One that is capturing is refused. */
bool fcu_await_stream(fcu_call *call, fcu_stream *stream, fcu_deadline *deadline);

/* A number that stands for all that a stream has now. It covers bare work only if the stream is at hand. This one
   keeps the lock. */
uint64_t fcu_stream_end(fcu_stream *stream);

/* For each of the context's streams that flatcu knows, but for the work that they are capturing. */
bool fcu_await_known_streams(fcu_call *call, fcu_streams *context, fcu_deadline *deadline);

/* Call it after a wait that the program asked for. It has the driver do what only its own waits do: print kernels'
   text, and notice which pool memory is free. Then it checks that the results are not spoiled. */
bool fcu_catch_up(fcu_call *call, fcu_streams *context);

/* Only has the driver pass the text on to C's stdout, and keeps the lock. */
void fcu_have_driver_print(fcu_streams *context);

/* Call it after loading an image, with no lock: a program that ends with no wait still gets its kernels' text. */
void fcu_print_at_exit(void);

#endif
