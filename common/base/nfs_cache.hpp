#pragma once

// An NFS client remembers for up to a minute what a name led to, or that it led nowhere. Opening a folder
// makes it check what it remembers of that folder's names.

#include <string>

namespace steplace {

/// A descriptor, or a negative number. It makes only a bare system call.
long open_folder_afresh(const char* path);

/// Has the client see a `path` that another host has made or replaced.
void refresh_way_to(std::string path);

}  // namespace steplace
