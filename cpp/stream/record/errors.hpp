// The exceptions of the stream engine. Each has a Python class of the same name.
#pragma once

#include <stdexcept>
#include <string>

namespace rabbet::stream {

struct Error : std::runtime_error {
    using runtime_error::runtime_error;
};

// The request was refused, and nothing changed.
struct ConfigError : Error {
    using Error::Error;
};

// A place in a plan's text. Both numbers count from 1; line 0 stands for the plan as a whole.
struct Location {
    int line = 0;
    int column = 0;
};

// The message starts with "line 3, column 14: ", where there is a location.
struct PlanError : ConfigError {
    explicit PlanError(const std::string& message) : ConfigError(message) {}
    PlanError(Location where, const std::string& message);

    Location location;
};

struct RQLSyntaxError : PlanError {
    using PlanError::PlanError;
};

struct CompileError : PlanError {
    using PlanError::PlanError;
};

struct CorruptDescriptor : PlanError {
    using PlanError::PlanError;
};

// A source holds something that its fields cannot.
struct DataError : Error {
    using Error::Error;
};

// A registered function has raised an exception, or a value does not fit it.
struct FunctionError : Error {
    using Error::Error;
};

// Ctrl-C has ended a registered function. The plan stands between two slots, and can go on. In Python it is a
// KeyboardInterrupt.
struct Interrupted : std::exception {};

struct NoSuchStream : Error {
    using Error::Error;
};

struct StorageError : Error {
    using Error::Error;
};

// Something that no input should cause, or a lack of memory.
struct InternalError : Error {
    using Error::Error;
};

// The message is `action` followed by the system's text for `code`, which is an errno.
struct IOError : Error {
    IOError(int code, const std::string& action);

    int code;
};

// An unknown stream or field. In Python it is a plain KeyError, as std::out_of_range is an IndexError and
// std::invalid_argument a ValueError.
struct KeyError : std::runtime_error {
    using runtime_error::runtime_error;
};

// Its what(), but in words for a lack of memory.
const char* message_of(const std::exception& error);

}  // namespace rabbet::stream
