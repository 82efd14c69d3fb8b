#include "lower/amdgpu/cxx.h"

#include <lld/Common/Driver.h>
#include <llvm/TargetParser/TargetParser.h>

#include <cstdio>
#include <string>

LLD_HAS_DRIVER(elf)

/* lld starts every target of LLVM's, which would bring them all into the wheel. CMakeLists.txt sends it here for those
 * that we do not use. */
extern "C" void pl_amdgpu_start_no_target(void)
{
}

int pl_amdgpu_version(const char *architecture)
{
    if (llvm::AMDGPU::parseArchAMDGCN(architecture) == llvm::AMDGPU::GK_NONE)
        return 0;
    llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(architecture);
    return static_cast<int>(version.Major * 1000 + version.Minor * 100 + version.Stepping);
}

bool pl_amdgpu_link(const char *from, const char *to, char *message, size_t room)
{
    std::string text;
    llvm::raw_string_ostream stream(text);
    const char *arguments[] = {"ld.lld", "-shared", "--no-undefined", "--threads=1", "-o", to, from};
    bool linked = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode == 0;
    std::snprintf(message, room, "%s", text.c_str());
    return linked;
}
