/* Writes Python's facts to a watched image's companion. */
#pragma once

#include "collector/wall/watched_image.h"
#include "common/python/places.h"

/* It is large. */
struct python_facts {
    struct fact_keeper keeper; /* first, so that each converts to the other */
    struct watched_image *image;
    pid_t tid; /* the caller keeps it: a thread whose root and working directory are to be used */
    struct known_places known;
};

/* Free it with g_free. */
struct python_facts *python_facts_new(struct watched_image *image);

void python_facts_add_interpreter(struct python_facts *facts, const struct interpreter *python);
