#include "top/screen.h"

#include "util/interrupt.h"
#include "util/text.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

/* term.h has a macro for each capability, and this one is a plain word. */
#undef columns

enum { ESCAPE_DELAY_MS = 50 };

/*
 * Signal handlers share all of this, so it is file-level. None of them may call ncurses, so what it
 * takes to restore the terminal is worked out beforehand.
 */
static atomic_bool entered; /* pmp has the terminal */
static atomic_bool stale;   /* all of the screen must be drawn again */
static struct termios modes_before;
static struct text codes_to_leave;
static struct sigaction earlier_actions[NSIG];

static void leave_at_once(void)
{
    if (!atomic_exchange(&entered, false))
        return;
    ssize_t written = write(STDOUT_FILENO, codes_to_leave.data, codes_to_leave.length);
    (void)written;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
}

/* A signal that nobody had caught ends the program, and so can a second request to finish. */
static void on_ending_signal(int number, siginfo_t *info, void *context)
{
    const struct sigaction *earlier = &earlier_actions[number];
    if (earlier->sa_handler == SIG_DFL || interrupt_requested())
        leave_at_once();
    if (earlier->sa_handler != SIG_DFL) {
        earlier->sa_sigaction(number, info, context);
        return;
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void note_change(int number)
{
    (void)number;
    stale = true;
}

/* This can run in the sampling thread, which blocks SIGTERM, so raise() would not do. */
static void end_in_order(int number)
{
    (void)number;
    kill(getpid(), SIGTERM);
}

/* ncurses handles only the signals that nobody else does, so this comes before it starts. */
static void catch_signals(void)
{
    signal(SIGWINCH, note_change);
    signal(SIGCONT, note_change);
    signal(SIGQUIT, end_in_order);
    static const int ending[] = {SIGINT,  SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM,
                                 SIGXCPU, SIGABRT, SIGBUS, SIGSEGV, SIGILL,  SIGFPE};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction *earlier = &earlier_actions[ending[i]];
        sigaction(ending[i], NULL, earlier);
        if (earlier->sa_handler == SIG_DFL || (earlier->sa_flags & SA_SIGINFO))
            sigaction(ending[i],
                      &(struct sigaction){.sa_sigaction = on_ending_signal,
                                          .sa_flags = SA_SIGINFO | SA_ONSTACK},
                      NULL);
    }
}

/* A server often has no description of the terminal that somebody logs in from. */
static const char *choose_terminal_type(void)
{
    const char *types[] = {getenv("TERM"), "xterm", "vt100"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        int status;
        if (!types[i] || !*types[i] || setupterm(types[i], STDOUT_FILENO, &status) != OK)
            continue;
        bool moves_cursor = cursor_address != NULL;
        del_curterm(cur_term);
        if (moves_cursor)
            return types[i];
    }
    return NULL;
}

static int add_code_to_leave(int byte)
{
    text_add_char(&codes_to_leave, (char)byte);
    return byte;
}

static void prepare_leaving(void)
{
    const char *codes[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i])
            tputs(codes[i], 1, add_code_to_leave);
    atexit(screen_leave);
}

static void set_modes(void)
{
    cbreak();
    noecho();
    /* Ctrl-Z comes as a key, so that the terminal can be put back first. */
    struct termios modes;
    if (tcgetattr(STDIN_FILENO, &modes) == 0) {
        modes.c_cc[VSUSP] = modes.c_cc[VQUIT] = _POSIX_VDISABLE;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    }
    def_prog_mode();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    /* A pair has the number of its colour, as in the escape codes. */
    if (terminal_at(STDOUT_FILENO).colour && start_color() == OK && use_default_colors() == OK)
        for (int colour = COLOR_RED; colour <= COLOR_WHITE; colour++)
            init_pair((short)colour, (short)colour, -1);
}

struct screen *screen_open(struct error *error)
{
    const char *type = choose_terminal_type();
    /* A job in the background stops here, and so learns the modes only when they are its own. */
    tcdrain(STDOUT_FILENO);
    tcgetattr(STDIN_FILENO, &modes_before);
    catch_signals();
    /* Only the sampler knows when it is safe to be suspended. */
    struct sigaction suspension;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_IGN}, &suspension);
    use_env(FALSE);
    SCREEN *screen = type ? newterm(type, stdout, stdin) : NULL;
    sigaction(SIGTSTP, &suspension, NULL);
    if (!screen) {
        fail(error, "there is no description of this terminal, nor of xterm; install "
                    "ncurses-base, or set TERMINFO");
        return NULL;
    }
    prepare_leaving();
    entered = stale = true;
    set_modes();
    return screen;
}

void screen_close(struct screen *screen)
{
    screen_leave();
    delscreen(screen);
    free(codes_to_leave.data);
}

void screen_leave(void)
{
    if (!entered)
        return;
    endwin();
    entered = false;
    tcflush(STDIN_FILENO, TCIFLUSH);
}

void screen_enter(void)
{
    if (entered || interrupt_requested())
        return;
    /* After `bg`, the terminal is still the shell's. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    entered = stale = true;
    doupdate();
}

bool screen_is_stale(void)
{
    if (!entered || !atomic_exchange(&stale, false))
        return false;
    /* After a SIGSTOP, the user's shell has changed the modes and written on the screen. */
    reset_prog_mode();
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    resize_term((int)MIN(terminal.rows, SHRT_MAX), (int)MIN(terminal.width, SHRT_MAX));
    clearok(curscr, TRUE);
    return true;
}

struct terminal screen_terminal(void)
{
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    terminal.rows = (size_t)LINES;
    terminal.width = (size_t)COLS;
    return terminal;
}

static int translate_key(int key)
{
    static const int keys[][2] = {
        {ERR, PRESSED_NOTHING},         {KEY_UP, PRESSED_UP},
        {KEY_DOWN, PRESSED_DOWN},       {KEY_LEFT, PRESSED_LEFT},
        {KEY_RIGHT, PRESSED_RIGHT},     {KEY_PPAGE, PRESSED_PAGE_UP},
        {KEY_NPAGE, PRESSED_PAGE_DOWN}, {KEY_HOME, PRESSED_HOME},
        {KEY_END, PRESSED_END},         {KEY_BTAB, PRESSED_BACK_TAB},
        {KEY_ENTER, PRESSED_ENTER},     {'\r', PRESSED_ENTER},
        {'\b', PRESSED_BACKSPACE},      {KEY_BACKSPACE, PRESSED_BACKSPACE}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] == key)
            return keys[i][1];
    return key > 0 && key <= UCHAR_MAX ? key : PRESSED_OTHER;
}

int screen_key(int timeout_ms)
{
    int key = entered ? getch() : ERR;
    struct pollfd input = {entered ? STDIN_FILENO : -1, POLLIN, 0};
    if (key == ERR && poll(&input, 1, timeout_ms) > 0) {
        if (input.revents & ~POLLIN)
            return PRESSED_HANG_UP;
        key = entered ? getch() : ERR;
    }
    if (key == PRESSED_REDRAW)
        stale = true;
    return translate_key(key);
}

void screen_erase(void)
{
    erase();
}

void screen_show(void)
{
    if (entered)
        refresh();
}

/* Obeys a code such as "\033[1;33m", and returns what follows it. */
static const char *take_style(const char *code)
{
    for (code++; *code == '[' || *code == ';';) {
        char *end;
        long number = strtol(code + 1, &end, 10);
        if (number > 30 && number <= 30 + COLOR_WHITE)
            color_set((short)(number - 30), NULL);
        else if (number == 1 || number == 2)
            attr_on(number == 1 ? A_BOLD : A_DIM, NULL);
        else
            attr_set(A_NORMAL, 0, NULL);
        code = end;
    }
    return code + (*code == 'm');
}

void screen_write(size_t row, const char *line, size_t skipped)
{
    attr_set(A_NORMAL, 0, NULL);
    /* An accent has no width, and goes with the character before it, if that was written. */
    bool wrote_last = false;
    for (size_t column = 0; *line && *line != '\n' && row < (size_t)LINES;) {
        if (*line == '\033') {
            line = take_style(line);
            continue;
        }
        wchar_t wide;
        if (mbrtowc(&wide, line, MB_LEN_MAX, &(mbstate_t){0}) > MB_LEN_MAX || wcwidth(wide) < 0)
            wide = L'?';
        size_t width = terminal_take_character(&line);
        if (column + width > skipped + (size_t)COLS)
            break;
        if (width)
            wrote_last = column >= skipped && move((int)row, (int)(column - skipped)) == OK;
        if (wrote_last)
            addnwstr(&wide, 1);
        column += width;
    }
    attr_set(A_NORMAL, 0, NULL);
}

void screen_highlight(size_t row, size_t column, size_t columns)
{
    if (column < (size_t)COLS)
        mvchgat((int)row, (int)column, (int)MIN(columns, (size_t)COLS), A_REVERSE, 0, NULL);
}
