/* From XML to the elements that dwstub serves. */
#include <expat.h>
#include <libiberty/safe-ctype.h>

#include "dwarf/natvis/natvis.h"

enum {
    SKIPPED_MAX_SIZE = 400
};

#define IN(tag) (UINT64_C(1) << NATVIS_##tag)
#define IN_SHOWN (IN(TYPE) | IN(SYNTHETIC))
#define IN_LINKED (IN(LINKED_LIST_ITEMS) | IN(TREE_ITEMS))
#define IN_BLOCK (IN(CUSTOM_LIST_ITEMS) | IN(LOOP) | IN(IF) | IN(ELSEIF) | IN(ELSE))
#define IN_COLLECTION (IN(ARRAY_ITEMS) | IN(INDEX_LIST_ITEMS) | IN_LINKED | IN(CUSTOM_LIST_ITEMS))

static const struct {
    const char *name;
    uint64_t parents;
} tags[NATVIS_TAG_COUNT] = {
    [NATVIS_DOCUMENT] = { "", 0 },
    [NATVIS_ROOT] = { "AutoVisualizer", IN(DOCUMENT) },
    [NATVIS_TYPE] = { "Type", IN(ROOT) },
    [NATVIS_ALTERNATIVE_TYPE] = { "AlternativeType", IN(TYPE) },
    [NATVIS_INTRINSIC] = { "Intrinsic", IN(ROOT) | IN(TYPE) },
    [NATVIS_PARAMETER] = { "Parameter", IN(INTRINSIC) },
    [NATVIS_REQUIRE] = { "Require", IN(TYPE) | IN_LINKED | IN_BLOCK },
    [NATVIS_DISPLAY_STRING] = { "DisplayString", IN_SHOWN },
    [NATVIS_STRING_VIEW] = { "StringView", IN_SHOWN },
    [NATVIS_SMART_POINTER] = { "SmartPointer", IN(TYPE) },
    [NATVIS_HELD] = { "Held", IN(TYPE) },
    [NATVIS_EXPAND] = { "Expand", IN_SHOWN },
    [NATVIS_ITEM] = { "Item", IN(EXPAND) | IN_BLOCK },
    [NATVIS_SYNTHETIC] = { "Synthetic", IN(EXPAND) },
    [NATVIS_EXPANDED_ITEM] = { "ExpandedItem", IN(EXPAND) },
    [NATVIS_ARRAY_ITEMS] = { "ArrayItems", IN(EXPAND) },
    [NATVIS_INDEX_LIST_ITEMS] = { "IndexListItems", IN(EXPAND) },
    [NATVIS_LINKED_LIST_ITEMS] = { "LinkedListItems", IN(EXPAND) },
    [NATVIS_TREE_ITEMS] = { "TreeItems", IN(EXPAND) },
    [NATVIS_CUSTOM_LIST_ITEMS] = { "CustomListItems", IN(EXPAND) },
    [NATVIS_SIZE] = { "Size", IN_COLLECTION },
    [NATVIS_RANK] = { "Rank", IN(ARRAY_ITEMS) },
    [NATVIS_DIRECTION] = { "Direction", IN(ARRAY_ITEMS) },
    [NATVIS_VALUE_POINTER] = { "ValuePointer", IN(ARRAY_ITEMS) },
    [NATVIS_VALUE_NODE] = { "ValueNode", IN(INDEX_LIST_ITEMS) | IN_LINKED },
    [NATVIS_HEAD_POINTER] = { "HeadPointer", IN_LINKED },
    [NATVIS_NEXT_POINTER] = { "NextPointer", IN(LINKED_LIST_ITEMS) },
    [NATVIS_LEFT_POINTER] = { "LeftPointer", IN(TREE_ITEMS) },
    [NATVIS_RIGHT_POINTER] = { "RightPointer", IN(TREE_ITEMS) },
    [NATVIS_VARIABLE] = { "Variable", IN(CUSTOM_LIST_ITEMS) },
    [NATVIS_LOOP] = { "Loop", IN_BLOCK },
    [NATVIS_IF] = { "If", IN_BLOCK },
    [NATVIS_ELSEIF] = { "Elseif", IN_BLOCK },
    [NATVIS_ELSE] = { "Else", IN_BLOCK },
    [NATVIS_BREAK] = { "Break", IN_BLOCK },
    [NATVIS_EXEC] = { "Exec", IN_BLOCK },
};

const char *natvis_tag_name(enum natvis_tag tag)
{
    return tags[tag].name;
}

const char *natvis_attribute(const struct natvis_element *element, const char *name)
{
    for (const char **attribute = element->attributes; *attribute; attribute += 2)
        if (!strcmp(*attribute, name))
            return attribute[1];
    return NULL;
}

bool natvis_flag(const struct natvis_element *element, const char *name, bool otherwise)
{
    const char *text = natvis_attribute(element, name);
    return text ? !strcmp(text, "true") || !strcmp(text, "1") : otherwise;
}

struct reading {
    XML_Parser parser;
    struct arena *arena;
    struct natvis_element *open;
    unsigned depth;
    unsigned skipped_depth;        /* How far inside an element that is left out. */
    struct natvis_element *doomed; /* To be left out when it ends. */
    struct buffer text, *skipped;
};

static void note_skipped(struct reading *reading, const char *what)
{
    const char *mention = arena_printf(reading->arena, "%.60s (line ", what);
    if (reading->skipped->size < SKIPPED_MAX_SIZE &&
        !strstr(buffer_text(reading->skipped), mention))
        buffer_printf(reading->skipped, "%s%s%lu)", reading->skipped->size ? ", " : "", mention,
                      (unsigned long)XML_GetCurrentLineNumber(reading->parser));
}

/* A collection that lacks one of its parts would give wrong elements; <Skip> only saves time. */
static void skip_element(struct reading *reading, const char *name)
{
    note_skipped(reading, arena_printf(reading->arena, "<%s>", name));
    reading->skipped_depth = 1;
    for (struct natvis_element *outer = reading->open; outer; outer = outer->parent)
        if (natvis_is_collection(outer->tag) && strcmp(name, "Skip") != 0)
            reading->doomed = outer;
}

static const char **copy_attributes(struct arena *arena, const char **attributes)
{
    size_t count = 0;
    while (attributes[count])
        count++;
    const char **copy = (const char **)arena_alloc(arena, (count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_copy(arena, attributes[i], strlen(attributes[i]) + 1);
    return copy;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    /* Each names code to load into Visual Studio. */
    static const char *const foreign[] = { "LegacyAddin", "SourceId" };
    struct reading *reading = context;
    if (++reading->depth > NATVIS_MAX_DEPTH)
        XML_StopParser(reading->parser, false);
    if (reading->skipped_depth) {
        reading->skipped_depth++;
        return;
    }
    enum natvis_tag tag = 0;
    while (tag < NATVIS_TAG_COUNT && strcmp(tags[tag].name, name) != 0)
        tag++;
    if (tag == NATVIS_TAG_COUNT || !(tags[tag].parents >> reading->open->tag & 1)) {
        skip_element(reading, name);
        return;
    }
    struct natvis_element *element = arena_alloc(reading->arena, sizeof *element);
    *element = (struct natvis_element){ tag, (unsigned)XML_GetCurrentLineNumber(reading->parser),
                                        "", copy_attributes(reading->arena, attributes),
                                        .parent = reading->open };
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (natvis_attribute(element, foreign[i])) {
            skip_element(reading, arena_printf(reading->arena, "%s %s", name, foreign[i]));
            return;
        }
    }
    DL_APPEND(reading->open->children, element);
    reading->open = element;
    buffer_truncate(&reading->text, 0);
}

static void end_element(void *context, const char *name UNUSED)
{
    struct reading *reading = context;
    reading->depth--;
    if (reading->skipped_depth) {
        reading->skipped_depth--;
        return;
    }
    struct natvis_element *element = reading->open;
    const char *text = buffer_text(&reading->text), *end = text + reading->text.size;
    while (ISSPACE(*text))
        text++;
    while (end > text && ISSPACE(end[-1]))
        end--;
    element->text = arena_printf(reading->arena, "%.*s", (int)(end - text), text);
    buffer_truncate(&reading->text, 0);
    reading->open = element->parent;
    if (element == reading->doomed)
        DL_DELETE(element->parent->children, element);
}

static void add_text(void *context, const char *text, int size)
{
    struct reading *reading = context;
    if (!reading->skipped_depth)
        buffer_add(&reading->text, text, (size_t)size);
}

static struct error *parse_error(const struct reading *reading)
{
    unsigned long line = XML_GetCurrentLineNumber(reading->parser);
    enum XML_Error code = XML_GetErrorCode(reading->parser);
    if (code == XML_ERROR_ABORTED)
        return error_new(ERROR_LIMIT, "line %lu: elements are nested more than %d deep", line,
                         NATVIS_MAX_DEPTH);
    return error_new(ERROR_INVALID, "line %lu: %s%s", line, XML_ErrorString(code),
                     code == XML_ERROR_INVALID_TOKEN      ? "; write < as &lt; and & as &amp;"
                     : code == XML_ERROR_UNKNOWN_ENCODING ? "; save it as UTF-8"
                                                          : "");
}

/* Visual Studio takes a file with comments before its XML declaration, and some libraries ship one.
 */
static const char *without_late_declaration(struct arena *arena, const char *text, size_t size)
{
    static const char opening[] = "<?xml ", byte_order_mark[] = "\xef\xbb\xbf";
    const char *start = memmem(text, size, opening, strlen(opening));
    const char *end = start ? memchr(start, '>', size - (size_t)(start - text)) : NULL;
    if (!end || start == text ||
        (start == text + strlen(byte_order_mark) && *text == *byte_order_mark))
        return text;
    char *copy = arena_copy(arena, text, size);
    memset(copy + (start - text), ' ', (size_t)(end + 1 - start));
    return copy;
}

struct error *natvis_parse(struct arena *arena, const char *text, size_t size,
                           struct natvis_element **root, struct buffer *skipped)
{
    struct natvis_element document = { .tag = NATVIS_DOCUMENT };
    struct reading reading = { XML_ParserCreate(NULL), arena, &document, .skipped = skipped };
    if (!reading.parser)
        abort();
    XML_SetUserData(reading.parser, &reading);
    XML_SetElementHandler(reading.parser, start_element, end_element);
    XML_SetCharacterDataHandler(reading.parser, add_text);
    bool is_xml = XML_Parse(reading.parser, without_late_declaration(arena, text, size), (int)size,
                            true) == XML_STATUS_OK;
    struct error *error = is_xml ? NULL : parse_error(&reading);
    XML_ParserFree(reading.parser);
    buffer_free(&reading.text);
    TRY(error);
    if (!document.children)
        return error_new(ERROR_INVALID, "its outermost element is not <AutoVisualizer>");
    *root = document.children;
    (*root)->parent = NULL;
    return NULL;
}
