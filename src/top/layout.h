/* Puts a picture on the screen: what fits, scrolled, and narrowed to what the search finds. */
#pragma once

#include "top/pages.h"

/* It keeps the controls' position within the page. */
void layout_draw(const struct picture *picture, struct controls *controls);
