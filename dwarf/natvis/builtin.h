/* The .natvis files of this folder, which the build turns into C. */
#pragma once

/* Each one's text, with a closing NUL, and then an empty one. */
extern const unsigned char natvis_builtin_texts[];
